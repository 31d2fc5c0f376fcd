"""fetch_urls against servers that stall, count, redirect and break off."""

import os
import pty
import signal
import socket
import threading
import unittest
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from certificates import certificate, root
from fetching import PROGRAM, FetchTest, numbered, run
from programs import TIMEOUT


class Handler(BaseHTTPRequestHandler):
    """`/name?query` calls `get_name(query)`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.append(self.client_address)
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        name, _, query = self.path[1:].partition("?")
        getattr(self, f"get_{name}", lambda _: self.answer(status=404))(unquote(query))

    def answer(self, body=b"", status=200, length=None, **fields):
        self.send_response(status)
        for name, value in {"Content-Length": length or len(body), **fields}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def get_bytes(self, count):
        self.answer(b"x" * int(count))

    def get_close(self, count):
        self.answer(b"x" * int(count), Connection="close")

    def get_redirect(self, target):
        self.answer(b"moved", status=302, Location=target or self.path)

    def get_short(self, _):
        self.answer(b"x", length=10, Connection="close")

    def get_endless(self, _):
        self.answer(length=1 << 60)
        while True:
            self.wfile.write(bytes(1 << 20))

    def get_stall(self, _):
        self.server.stalled.release()
        self.rfile.read()
        self.server.hung_up.release()

    def get_meet(self, _):
        """Answers only once the barrier's number of requests is in flight."""
        self.server.barrier.wait(TIMEOUT)
        self.answer()


class Server(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.connections = []
        self.stalled, self.hung_up = threading.Semaphore(0), threading.Semaphore(0)


class ServerTest(FetchTest):
    def setUp(self):
        super().setUp()
        self.server = self.enterContext(Server())
        threading.Thread(target=self.server.serve_forever, args=[0.01]).start()
        self.addCleanup(self.server.shutdown)
        self.url = f"http://127.0.0.1:{self.server.server_port}"


class Fetching(ServerTest):
    def test_exactly_n_are_in_flight_and_their_connections_are_reused(self):
        self.server.barrier = threading.Barrier(5)
        self.assertEqual(self.fetch(numbered(f"{self.url}/meet", 50), "-P5"), ["200 0"] * 50)
        # A sixth in flight would have needed a connection of its own.
        self.assertEqual(len(self.server.connections), 5)

    def test_descriptor_numbers_are_reused_hundreds_of_times(self):
        outcomes = self.fetch(numbered(f"{self.url}/close", 500), "-P16")
        self.assertEqual(outcomes, [f"200 {size}" for size in range(500)])
        self.assertEqual(len(self.server.connections), 500)

    def test_a_large_body(self):
        self.assertEqual(self.fetch([f"{self.url}/bytes?50000000"]), ["200 50000000"])

    def test_the_time_limit_ends_a_silent_and_an_endless_transfer(self):
        outcomes = self.fetch([f"{self.url}/stall", f"{self.url}/endless"], "-t0.2", status=1)
        self.assertEqual(outcomes, ["error timed out after 0.2 s"] * 2)

    def test_a_stalled_url_holds_up_no_other_and_a_signal_ends_it(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            program = self.start(PROGRAM, "-P2", "--timeout=inf", "-")
            program.type(f"{self.url}/stall\n{self.url}/bytes?1\n{self.url}/bytes?2\n")
            program.expect("\t200\t2\n")
            self.assertTrue(self.server.stalled.acquire(timeout=TIMEOUT))
            program.signal(number)
            self.assertTrue(self.server.hung_up.acquire(timeout=TIMEOUT))
            self.assertEqual(program.finish(-number),
                             f"{self.url}/bytes?1\t200\t1\n{self.url}/bytes?2\t200\t2\n")

    def test_each_failure_is_named_and_stops_nothing(self):
        closed = self.enterContext(socket.socket())
        closed.bind(("127.0.0.1", 0))
        port, file = closed.getsockname()[1], self.large_file("local", 10)
        expected = {
            f"http://127.0.0.1:{port}/": f"^error Failed to connect to 127.0.0.1( port |:){port}",
            f"{self.url}/none": "^404 0$",
            f"{self.url}/short": "^error .*9 bytes",
            f"{self.url}/redirect": r"^error Maximum \(20\) redirects",
            f"{self.url}/redirect?file://{file}": '^error Protocol "file"',
            f"{self.url}/redirect?ftp://127.0.0.1:{port}/": '^error Protocol "ftp"',
            f"file://{file}": '^error Protocol "file"',
            f"127.0.0.1:{port}": "^error it does not begin with http://",
            "http://127.0.0.1:99999/": "^error Port number",
            f"{self.url}/redirect?/close?7": "^200 7$",
        }
        outcomes = self.fetch(list(expected), "-P1", status=1)
        for outcome, pattern in zip(outcomes, expected.values()):
            self.assertRegex(outcome, pattern)


class Output(ServerTest):
    def test_a_url_stays_text(self):
        done = run(b"\x1b[2J\ta\xff\xc2\x9b caf\xc3\xa9\n")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout.decode(),
                         r"^\\x1b\[2J\\x09a\\xff\\xc2\\x9b café\terror\t.*\n$")

    def test_what_a_server_says_stays_text(self):
        port = self.s_server(pem=certificate("\x1b[2J", alt_name=False)).port
        outcome = self.fetch([f"https://127.0.0.1:{port}"], "--cacert", root(), status=1)[0]
        self.assertIn(r"name '\x1b[2J' does not match", outcome)

    def test_a_terminal_gets_a_progress_line_and_the_pipe_none(self):
        ours, theirs = pty.openpty()
        done = run(f"{self.url}/none\n{self.url}/bytes?1\n".encode(), "-P1", stderr=theirs)
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # A terminal ends with EIO.
            while block := os.read(ours, 4096):
                shown += block
        os.close(ours)
        self.assertEqual(done.stdout.decode(),
                         f"{self.url}/none\t404\t0\n{self.url}/bytes?1\t200\t1\n")
        self.assertIn(b"\r1 running, 1 done, 1 failed", shown)
        self.assertNotIn(b"\n", shown)
        self.assertTrue(shown.endswith(b"0 running, 2 done, 1 failed\x1b[K\r\x1b[K"), shown)


class Input(ServerTest):
    def from_file(self, text):
        (self.folder / "list").write_bytes(text)
        return run(b"", "-P1", source=self.folder / "list")

    def test_the_form_of_the_list_does_not_matter(self):
        a, b = f"{self.url}/bytes?1", f"{self.url}/bytes?2"
        for text in (f"{a}\n{b}\n", f"\ufeff{a}\r\n{b}\r\n", f"\n \t{a} \r\n \t\r\n\n{b}\t"):
            done = self.from_file(text.encode())
            self.assertEqual((done.returncode, done.stdout.decode(), done.stderr),
                             (0, f"{a}\t200\t1\n{b}\t200\t2\n", b""))

    def test_an_empty_list_is_no_error(self):
        self.assertEqual(self.fetch([]), [])

    def test_what_is_no_list_is_named_after_the_urls_before_it(self):
        url = f"{self.url}/bytes?1"
        for text, cause in (
            (url.encode("utf-16"), b"is UTF-16"),
            (url.encode() + b"\0", b"NUL byte"),
            (url.encode() + b"0" * 200_000, b"too long"),
        ):
            done = self.from_file(f"{url}\n".encode() + text)
            self.assertEqual((done.returncode, done.stdout.decode()), (2, f"{url}\t200\t1\n"))
            self.assertRegex(done.stderr, b"^fetch_urls: line 2: .*" + cause)

    def test_a_list_that_cannot_be_read_is_named(self):
        for source, cause in (
            (self.folder / "none", b"none.*No such file"),
            (self.folder, b"Is a directory"),
        ):
            done = run(b"", source=source)
            self.assertEqual(done.returncode, 2)
            self.assertRegex(done.stderr, cause)

    def test_options(self):
        self.assertIn(b"--timeout", run(b"", "--help").stdout)
        for bad in ("-P0", "--timeout=nan", "--timeout=5m", f"--cacert={self.folder}/x", "extra"):
            self.assertEqual(run(b"", bad).returncode, 2, bad)


if __name__ == "__main__":
    unittest.main()
