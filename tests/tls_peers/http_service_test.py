"""examples/http_service with --cert and --key."""

import json
import shutil
import signal
import socket
import unittest

from certificates import certificate
from programs import TIMEOUT, VERSIONS, WEFT_PROGRAMS, PeerTest

HEALTH = "GET /health HTTP/1.1\r\nHost: test\r\n\r\n"


def url(service, path="/health"):
    return f"https://127.0.0.1:{service.port}{path}"


class Flags(PeerTest):
    def assert_refused(self, flags, status, message):
        output = self.start(WEFT_PROGRAMS / "http_service", "--port=0", *flags).finish(status)
        self.assertRegex(output, message)
        self.assertNotIn("listening", output)

    def test_each_needs_the_other(self):
        self.assert_refused(["--cert", certificate()], 2, "--cert requires --key")
        self.assert_refused(["--key", certificate()], 2, "--key requires --cert")

    def test_empty_names_do_not_turn_tls_off(self):
        self.assert_refused(["--cert", "", "--key", ""], 2, "the file name is empty")

    def test_a_bad_file_is_named(self):
        text = self.folder / "notes.txt"
        text.write_text("no PEM")
        for chain, key, message in ((self.folder / "absent", certificate(), "absent.*No such file"),
                                    (certificate(), text, "notes.txt.*Unusable"),
                                    (certificate(), certificate("other.test"), "does not match")):
            self.assert_refused(["--cert", chain, "--key", key], 1, message)


class Requests(PeerTest):
    def test_curl_is_answered_twice_on_one_connection(self):
        service = self.http_service()
        for flags in (["--tls-max", "1.2"], ["--tlsv1.3"]):
            output = self.curl(*flags, "--write-out", "%{num_connects} ", *[url(service)] * 2)
            self.assertEqual(output, "ok\n1 ok\n0 ")
        self.assertRegex(service.stop(), r'127\.0\.0\.1:\d+ "GET" "/health" 200')

    def test_a_large_body_arrives(self):
        service, body = self.http_service(), self.folder / "body"
        body.write_text("to be or not to be " * 100_000)
        answer = self.curl("--data-binary", f"@{body}", url(service, "/words"))
        self.assertEqual(json.loads(answer)["total"], 600_000)
        service.stop()

    def test_http_1_1_is_agreed_on(self):
        self.s_client(self.http_service().port, "-alpn", "h2,http/1.1").expect("protocol: http/1.1")

    def test_an_absolute_target_must_be_https(self):
        service = self.http_service()
        self.assertEqual(self.curl("--request-target", "https://test/health", url(service)), "ok\n")
        self.assertEqual(self.curl("--request-target", "http://test/health", url(service)),
                         "the only scheme served is https\n")

    def test_the_plain_port_turns_tls_away(self):
        self.curl(url(self.http_service(tls=False)), status=35)


class Endings(PeerTest):
    def connect(self, service, *flags):
        client = self.s_client(service.port, "-msg", "-nocommands", *flags)
        client.type(HEALTH)
        client.expect("ok\n")
        return client

    def test_the_last_answer_is_followed_by_close_notify(self):
        service = self.http_service()
        for flag in VERSIONS.values():
            for request, status in (("GET /health HTTP/1.0\r\n\r\n", 200), ("?\r\n\r\n", 400)):
                client = self.connect(service, flag)
                client.type(request)
                client.expect(f"(?s)HTTP/1.1 {status}.*<<< [^\n]*close_notify")
        service.stop()

    def test_an_idle_connection_gets_close_notify(self):
        service = self.http_service("--idle-timeout=1")
        self.s_client(service.port, "-msg").expect("<<< .*close_notify")

    def test_a_drain_answers_what_has_begun_and_sends_close_notify(self):
        service = self.http_service("--drain-idle-timeout=20")
        idle, busy = self.connect(service), self.connect(service)
        busy.type("POST /words HTTP/1.1\r\nHost: test\r\nContent-Length: 3\r\n"
                  "Expect: 100-continue\r\n\r\n")
        busy.expect("100 Continue")
        service.signal(signal.SIGTERM)
        idle.expect("<<< .*close_notify")
        busy.type("a b" + HEALTH)
        busy.expect('(?s)"total":2.*Connection: close.*ok\n.*<<< [^\n]*close_notify')
        service.finish()

    def test_a_drain_that_cancels_a_handshake_is_a_failure(self):
        service = self.http_service("--drain-timeout=20")
        with socket.create_connection(("127.0.0.1", service.port), TIMEOUT):
            self.curl(url(service))  # So the first has been accepted.
            service.signal(signal.SIGTERM)
            self.assertIn("the drain timed out", service.finish(1))

    def test_clients_that_leave_or_fall_silent_are_not_logged(self):
        service = self.http_service("--access-log=/dev/null")
        self.connect(service).kill()
        with socket.create_connection(("127.0.0.1", service.port), TIMEOUT) as halfway:
            halfway.sendall(b"\x16\x03\x01")
        hasty = self.http_service("--request-timeout=1")
        with socket.create_connection(("127.0.0.1", hasty.port), TIMEOUT) as silent:
            self.assertEqual(silent.recv(1), b"")
        for each in (service, hasty):
            self.assertNotRegex(each.stop(), "(?i)tls|close_notify|error")

    def test_a_failed_handshake_is_logged(self):
        service = self.http_service()
        self.start("curl", "--disable", "--noproxy", "*", f"http://127.0.0.1:{service.port}/")
        service.expect("plain HTTP")
        service.stop()


class Reloading(PeerTest):
    def subject(self, service):
        return self.s_client(service.port).expect(r"subject=CN ?= ?(\w+)\n")[1]

    def test_sighup_takes_a_good_certificate_and_survives_a_bad_one(self):
        service = self.http_service()
        service.pem.write_text("half written")
        service.signal(signal.SIGHUP)
        service.expect("keeping the old certificate: .*service.pem")
        self.assertEqual(self.subject(service), "localhost")

        shutil.copy(certificate("renewed", host="localhost"), service.pem)
        service.signal(signal.SIGHUP)
        service.expect("reloaded the certificate")
        self.assertEqual(self.subject(service), "renewed")


if __name__ == "__main__":
    unittest.main()
