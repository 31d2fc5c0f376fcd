"""weft's TLS client, with `openssl s_server` and Python's `ssl` as its servers."""

import itertools
import socket
import ssl
import subprocess
import unittest

from certificates import certificate, root
from programs import TIMEOUT, TLS_1_1, VERSIONS, PeerTest


class ClientTest(PeerTest):
    def setUp(self):
        super().setUp()
        self.saved = self.folder / "saved"
        self.line = self.folder / "line"
        self.line.write_text("ping\n")

    def visit(self, server, status=0, **settings):
        """Exchanges a line with an `s_server -rev`, and gives the client's output."""
        output = self.weft_client(server.port, send=self.line, receive=5, save=self.saved,
                                  **settings).finish(status)
        if status == 0:
            self.assertEqual(self.saved.read_text(), "gnip\n")
        return output

    def assert_fails(self, server, error, **settings):
        self.assertRegex(self.visit(server, 1, **settings), f"failed {error}")

    def accept(self, **settings):
        """Starts a client, and gives it with the other end of its socket."""
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.settimeout(TIMEOUT)
            client = self.weft_client(listener.getsockname()[1], **settings)
            connection = self.enterContext(listener.accept()[0])
        connection.settimeout(TIMEOUT)
        return client, connection

    def secure(self, connection):
        """A read of the result fails if the stream ends without close_notify."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
        context.load_cert_chain(certificate())
        return self.enterContext(
            context.wrap_socket(connection, server_side=True, suppress_ragged_eofs=False))


class Handshakes(ClientTest):
    def test_each_version_works_with_each_kind_of_key(self):
        for key, version in itertools.product(("ecdsa", "rsa"), VERSIONS):
            with self.subTest(key=key, version=version):
                server = self.s_server("-rev", VERSIONS[version], pem=certificate(key=key))
                self.assertIn(f"version={version} ", self.visit(server))

    def test_the_server_may_ask_for_another_key_share(self):
        self.assertIn("TLSv1.3", self.visit(self.s_server("-rev", "-groups", "P-384")))

    def test_tls_1_1_is_refused(self):
        self.assert_fails(self.s_server("-rev", *TLS_1_1), "refused_by_peer: .*protocol version")

    def test_a_name_is_sent_but_an_address_is_not(self):
        # This server refuses any other name.
        server = self.s_server("-rev", "-servername", "other.test", "-servername_fatal",
                               "-cert2", certificate("other.test", self_signed=True))
        self.visit(server, host="other.test", roots=certificate("other.test", self_signed=True))
        self.visit(server, host="127.0.0.1")
        self.assert_fails(server, "refused_by_peer: .*unrecognized name", host="localhost")

    def test_the_server_chooses_the_application_protocol(self):
        server = self.s_server("-rev", "-alpn", "http/1.1,h2")
        self.assertIn("alpn=http/1.1 ", self.visit(server, alpn=["h2", "http/1.1"]))
        self.assertIn("alpn= ", self.visit(server))
        self.assert_fails(server, "refused_by_peer: .*no application protocol", alpn="imap")

    def test_a_certificate_is_presented_to_a_server_that_asks(self):
        for flag in VERSIONS.values():
            server = self.s_server("-rev", flag, "-Verify", 2, "-verify_return_error")
            self.visit(server, certificate=certificate("alice"))
            server.expect("Peer certificate: CN ?= ?alice")
        server = self.s_server("-rev", "-tls1_2", "-Verify", 2)
        self.assert_fails(server, "refused_by_peer: .*handshake failure")

    def test_under_tls_1_3_a_read_learns_that_a_certificate_was_required(self):
        server = self.s_server("-rev", "-tls1_3", "-Verify", 2)
        self.assertRegex(self.weft_client(server.port).finish(1),
                         "connected .*\nfailed refused_by_peer: .*certificate required")

    def test_later_connections_resume(self):
        for flags in (["-tls1_2"], ["-tls1_2", "-no_ticket"], ["-tls1_3"]):
            with self.subTest(flags):
                output = self.visit(self.s_server("-rev", *flags), connections=3)
                self.assertRegex(output, "resumed=no\nended\n(.*resumed=yes\nended\n){2}")

    def test_a_plain_http_server_is_named(self):
        client, connection = self.accept()
        connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
        self.assertRegex(client.finish(1), "failed not_tls: .*plain HTTP")

    def test_starttls(self):
        client, connection = self.accept(starttls=True, send=self.line)
        self.assertEqual(connection.recv(100), b"STARTTLS\r\n")
        connection.sendall(b"220 Go ahead\r\n")
        secured = self.secure(connection)
        self.assertEqual(secured.recv(100), b"ping\n")
        secured.unwrap()
        client.finish()


class Verification(ClientTest):
    def test_a_bad_certificate_is_named_unless_verification_is_off(self):
        for pem, host, error in (
                (certificate(expired=True), "localhost", "certificate_expired: .*has expired"),
                (certificate(self_signed=True), "localhost", "certificate_untrusted: .*self-sign"),
                (certificate("other.test"), "localhost", "name_mismatch: .*localhost"),
                (certificate("other.test"), "127.0.0.1", "name_mismatch: .*IP address")):
            for flag in VERSIONS.values():
                with self.subTest(error, version=flag):
                    server = self.s_server("-rev", flag, pem=pem)
                    self.assert_fails(server, error, host=host)
                    server.expect("alert")
                    self.visit(server, host=host, roots=None, insecure=True)

    def test_the_default_roots_are_the_systems(self):
        server = self.s_server("-rev")
        self.assert_fails(server, "certificate_untrusted", roots=None)
        self.visit(server, roots=None, environment={"SSL_CERT_FILE": root()})

    def test_given_roots_replace_the_systems(self):
        self.assert_fails(self.s_server("-rev"), "certificate_untrusted",
                          roots=certificate(self_signed=True),
                          environment={"SSL_CERT_FILE": root()})


class Connections(ClientTest):
    def connect(self, *flags):
        """Gives an `s_server` that obeys what is typed, and its client, which echoes."""
        server = self.s_server("-msg", *flags)
        client = self.weft_client(server.port, echo=True)
        server.expect("CIPHER is")
        self.assert_echoes(server)
        return server, client

    def assert_echoes(self, server):
        server.type("ping\n")
        server.expect("ping\n")

    def test_a_server_that_is_killed_has_truncated_the_stream(self):
        for flag in VERSIONS.values():
            server, client = self.connect(flag)
            server.kill()
            self.assertRegex(client.finish(1), "failed truncated: .*close_notify")

    def test_keys_are_updated(self):
        server, _ = self.connect("-tls1_3")
        for command in "kKK":  # The capital asks the client to update its own too.
            server.type(command + "\n")
            server.expect("SSL_do_handshake -> 1")
            self.assert_echoes(server)
        self.assertRegex(server.output, "(?s)(<<< [^\n]*KeyUpdate.*){2}")

    def test_renegotiation_is_refused(self):
        server, client = self.connect("-tls1_2")
        server.type("r\n")
        server.expect("<<< .*no_renegotiation")
        client.expect("failed refused_by_peer")  # OpenSSL's server gives up at that.

    def test_much_is_sent_both_ways_at_once(self):
        up, down = self.large_file("up"), self.large_file("down")
        for flags in (["-tls1_2"], ["-tls1_3"], ["-max_send_frag", "512"]):
            with self.subTest(flags):
                server = self.s_server("-naccept", 1, *flags, stderr=subprocess.DEVNULL)
                client = self.weft_client(server.port, send=up, save=self.saved,
                                          receive=down.stat().st_size)
                server.expect("CIPHER is")
                server.type(down.read_text())
                client.finish()
                self.assert_same_files(down, self.saved)
                server.expect("DONE\n")
                self.assertTrue(up.read_text() in server.output)

    def test_an_upload_arrives_whole_though_the_client_never_reads(self):
        up = self.large_file("up")
        client, connection = self.accept(send=up, receive=0)
        secured = self.secure(connection)  # Its session tickets are left unread.
        self.assertTrue(secured.makefile("rb").read() == up.read_bytes())
        secured.close()
        client.finish()


if __name__ == "__main__":
    unittest.main()
