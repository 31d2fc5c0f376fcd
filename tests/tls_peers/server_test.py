"""weft's TLS server, with `openssl s_client`, `gnutls-cli` and curl as its clients."""

import itertools
import shutil
import signal
import subprocess
import unittest

from certificates import certificate, root
from programs import TLS_1_1, VERSIONS, PeerTest, presenting

GNUTLS_VERSIONS = {version: f"--priority=NORMAL:-VERS-ALL:+VERS-TLS{version[-3:]}"
                   for version in VERSIONS}


class ServerTest(PeerTest):
    def assert_echoes(self, client, line="ping"):
        client.type(line + "\n")
        client.expect(line + "\n")

    def visit(self, server, client, connected=""):
        """One whole connection, of which the server says `connected`. Gives the client's output."""
        self.assert_echoes(client)
        output = client.finish()
        server.expect(f"connected .*{connected}.*\nended\n")
        return output

    def assert_refuses(self, server, flags, error, alert):
        # Under TLS 1.3 the client has finished its handshake by then, and must read on.
        output = self.s_client(server.port, "-ign_eof", *flags).finish(1)
        self.assertIn(f"alert {alert}", output)
        server.expect(rf"failed {error}")


class Handshakes(ServerTest):
    def test_each_version_works_with_each_kind_of_key(self):
        for key in ("ecdsa", "rsa"):
            server = self.weft_server(certificate=certificate(key=key))
            for version in VERSIONS:
                with self.subTest(key=key, version=version):
                    client = self.s_client(server.port, VERSIONS[version])
                    output = self.visit(server, client, version)
                    self.assertIn(f"Peer signature type: {key.upper()}", output)
                    client = self.gnutls_cli(server.port, GNUTLS_VERSIONS[version])
                    self.visit(server, client, version)

    def test_a_client_gets_the_kind_of_key_that_it_can_verify(self):
        server = self.weft_server(certificate=[certificate(), certificate(key="rsa")])
        for algorithm, key in (("ecdsa_secp256r1_sha256", "ECDSA"), ("rsa_pss_rsae_sha256", "RSA")):
            client = self.s_client(server.port, "-servername", "localhost", "-sigalgs", algorithm)
            self.assertIn(f"Peer signature type: {key}", self.visit(server, client))

    def test_a_client_may_have_to_retry_with_another_key_share(self):
        server = self.weft_server(alpn="h2")
        client = self.s_client(server.port, "-groups", "ffdhe2048:P-256", "-alpn", "h2")
        self.visit(server, client, "TLSv1.3 alpn=h2 ")

    def test_tls_1_1_is_refused(self):
        self.assert_refuses(self.weft_server(), TLS_1_1, "protocol_error: .*unsupported protocol",
                            "protocol version")

    def test_a_cipher_without_forward_secrecy_is_refused(self):
        server = self.weft_server(certificate=certificate(key="rsa"))
        self.assert_refuses(server, ["-tls1_2", "-cipher", "AES128-GCM-SHA256"],
                            "protocol_error: .*no shared cipher", "handshake failure")

    def test_the_name_that_is_asked_for_chooses_the_certificate(self):
        server = self.weft_server(certificate=[certificate(), certificate("other.test")])
        for flag, (asked, given) in itertools.product(
                VERSIONS.values(), (("other.test", "other.test"), ("unknown.test", "localhost"))):
            client = self.s_client(server.port, flag, "-servername", asked,
                                   "-verify_hostname", given)
            self.visit(server, client, f"name={asked} ")
        client = self.gnutls_cli(server.port, "--sni-hostname=other.test",
                                 "--verify-hostname=other.test")
        self.visit(server, client, "name=other.test ")

    def test_the_server_chooses_the_application_protocol(self):
        server = self.weft_server(alpn=["h2", "http/1.1"])
        output = self.visit(server, self.s_client(server.port, "-alpn", "http/1.1,h2"), "alpn=h2 ")
        self.assertIn("ALPN protocol: h2", output)
        client = self.gnutls_cli(server.port, "--alpn=http/1.1")
        output = self.visit(server, client, "alpn=http/1.1 ")
        self.assertIn("Application protocol: http/1.1", output)
        self.visit(server, self.s_client(server.port), "alpn= ")
        self.assert_refuses(server, ["-alpn", "imap"], "protocol_error: .*no application protocol",
                            "no application protocol")

    def test_plain_http_is_named(self):
        server = self.weft_server()
        self.start("curl", "--disable", "--noproxy", "*", f"http://127.0.0.1:{server.port}/")
        server.expect(r"failed not_tls: .*127\.0\.0\.1:\d+.*plain HTTP")

    def test_a_client_that_rejects_the_certificate_is_reported(self):
        server = self.weft_server(certificate=certificate(expired=True))
        self.assertIn("expired", self.curl(f"https://127.0.0.1:{server.port}/", status=60))
        server.expect("failed refused_by_peer: .*certificate expired")

    def test_starttls(self):
        server = self.weft_server(starttls=True)
        self.visit(server, self.s_client(server.port, "-starttls", "smtp"))
        self.visit(server, self.gnutls_cli(server.port, "--starttls-proto=smtp"))


class ClientCertificates(ServerTest):
    def test_a_good_one_names_the_client(self):
        server, alice = self.weft_server(roots=root()), certificate("alice")
        for version in VERSIONS:
            client = self.s_client(server.port, VERSIONS[version], *presenting(alice))
            self.visit(server, client, "subject=CN=alice ")
            client = self.gnutls_cli(server.port, GNUTLS_VERSIONS[version],
                                     "--x509certfile", alice, "--x509keyfile", alice)
            self.visit(server, client, "subject=CN=alice ")

    def test_a_missing_or_bad_one_is_refused(self):
        server = self.weft_server(roots=root())
        for flag, alert in (("-tls1_2", "handshake failure"), ("-tls1_3", "certificate required")):
            self.assert_refuses(server, [flag], "certificate_untrusted: .*did not return", alert)
            self.assert_refuses(server, [flag, "-cert", certificate(self_signed=True)],
                                "certificate_untrusted: .*self-signed", "unknown ca")
            self.assert_refuses(server, [flag, *presenting(certificate(expired=True))],
                                "certificate_expired", "certificate expired")

    def test_an_optional_one_may_be_missing_but_not_bad(self):
        server = self.weft_server(roots=root(), optional=True)
        self.visit(server, self.s_client(server.port), "subject= ")
        self.assert_refuses(server, ["-cert", certificate(self_signed=True)],
                            "certificate_untrusted", "unknown ca")


class Sessions(ServerTest):
    def test_openssl_resumes_as_the_same_client(self):
        server, session = self.weft_server(roots=root()), self.folder / "session"
        for flag in VERSIONS.values():
            client = self.s_client(server.port, flag, "-sess_out", session,
                                   *presenting(certificate("alice")))
            self.visit(server, client, "resumed=no")
            client = self.s_client(server.port, flag, "-sess_in", session)
            self.assertIn("Reused, ", self.visit(server, client, "subject=CN=alice resumed=yes"))

    def test_gnutls_resumes(self):
        for flag in GNUTLS_VERSIONS.values():
            server = self.weft_server()
            client = self.gnutls_cli(server.port, flag, "--resume", "--waitresumption")
            client.expect("This is a resumed session")
            self.assert_echoes(client)
            client.finish()
            server.expect("resumed=yes")

    def test_a_new_certificate_ends_resumption_but_no_connection(self):
        pem, session = self.folder / "server.pem", self.folder / "session"
        for flag in VERSIONS.values():
            shutil.copy(certificate(), pem)
            server = self.weft_server(certificate=pem)
            early = self.s_client(server.port, flag, "-sess_out", session)
            self.assert_echoes(early)

            shutil.copy(certificate("renewed", host="localhost"), pem)
            server.signal(signal.SIGHUP)
            server.expect("replaced")
            late = self.s_client(server.port, flag, "-sess_in", session)
            self.assertRegex(self.visit(server, late, "resumed=no"), "subject=CN ?= ?renewed")
            self.assert_echoes(early, "still here")
            early.finish()


class Connections(ServerTest):
    def test_a_handler_that_returns_sends_close_notify(self):
        server = self.weft_server(receive=5)
        for version in VERSIONS:
            client = self.s_client(server.port, VERSIONS[version], "-msg")
            self.assert_echoes(client)
            client.expect("<<< .*close_notify")
            client = self.gnutls_cli(server.port, GNUTLS_VERSIONS[version])
            self.assert_echoes(client)
            client.expect("Peer has closed the GnuTLS connection")
        self.assertNotIn("failed", server.stop())

    def test_a_client_that_is_killed_has_truncated_the_stream(self):
        server = self.weft_server()
        for flag in VERSIONS.values():
            client = self.s_client(server.port, flag)
            self.assert_echoes(client)
            client.kill()
            server.expect("connected .*\nfailed truncated: .*close_notify")

    def test_keys_are_updated(self):
        server = self.weft_server()
        client = self.s_client(server.port, "-tls1_3", "-msg")
        for command in "kKK":  # The capital asks the server to update its own too.
            client.type(command + "\n")
            client.expect(">>> .*KeyUpdate")
            self.assert_echoes(client)
        self.assertRegex(self.visit(server, client), "(?s)(<<< [^\n]*KeyUpdate.*){2}")

        client = self.gnutls_cli(server.port, "--inline-commands")
        client.type("^rekey^\n")
        client.expect("Rekey was completed")
        self.visit(server, client)

    def test_renegotiation_is_refused(self):
        server = self.weft_server()
        client = self.s_client(server.port, "-tls1_2", "-msg")
        self.assert_echoes(client)
        client.type("R\n")
        client.expect("<<< .*no_renegotiation")
        server.expect("failed refused_by_peer")  # OpenSSL's client gives up at that.

    def test_much_is_sent_both_ways_at_once(self):
        up, down = self.large_file("up"), self.large_file("down")
        saved = self.folder / "saved"
        server = self.weft_server(echo=None, send=down, save=saved, receive=up.stat().st_size)
        for flags in (["-tls1_2"], ["-tls1_3"], ["-max_send_frag", "512", "-maxfraglen", "512"]):
            with self.subTest(flags), up.open() as text:
                output = self.s_client(server.port, "-quiet", *flags, stdin=text,
                                       stderr=subprocess.DEVNULL).finish()
                server.expect("ended")
                self.assertTrue(output == down.read_text())
                self.assert_same_files(up, saved)


if __name__ == "__main__":
    unittest.main()
