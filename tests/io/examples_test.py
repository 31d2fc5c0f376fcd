"""Runs the I/O examples, from the folder given, as their users would."""

import contextlib
import os
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PROGRAMS = Path(sys.argv.pop(1))


def run(name, *arguments):
    return subprocess.run([PROGRAMS / name, *arguments], capture_output=True, text=True)


def read_port(server):
    return int(server.stdout.readline().split()[2].rpartition(":")[2])


class Servers(unittest.TestCase):
    def start(self, name, *arguments):
        """Gives the port. Afterwards, SIGTERM must end the server cleanly."""
        server = subprocess.Popen([PROGRAMS / name, *arguments], stdout=subprocess.PIPE, text=True)

        def stop():
            server.send_signal(signal.SIGTERM)
            server.communicate()
            self.assertEqual(server.returncode, 0)

        self.addCleanup(stop)
        return read_port(server)

    def test_bytes_and_half_close_pass_through_proxy_and_echo(self):
        port = self.start("tcp_proxy", "0", "localhost", str(self.start("echo_server", "0")))
        sent = os.urandom(3_000_000)
        with socket.create_connection(("127.0.0.1", port)) as peer, ThreadPoolExecutor() as pool:
            received = pool.submit(peer.makefile("rb").read)
            peer.sendall(sent)
            peer.shutdown(socket.SHUT_WR)
            self.assertTrue(received.result() == sent)

    def test_a_reset_passes_through_the_proxy_as_a_reset(self):
        target = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        port = self.start("tcp_proxy", "0", "127.0.0.1", str(target.getsockname()[1]))
        with socket.create_connection(("127.0.0.1", port)) as peer:
            with target.accept()[0] as server:
                server.sendall(b"x")
                self.assertEqual(peer.recv(1), b"x")
                server.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.assertRaises(ConnectionResetError, peer.recv, 1)

    def test_a_reset_that_meets_an_upload_passes_through_the_proxy_as_a_reset(self):
        target = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        port = self.start("tcp_proxy", "0", "127.0.0.1", str(target.getsockname()[1]))
        for _ in range(5):
            with socket.create_connection(("127.0.0.1", port)) as peer:
                with target.accept()[0] as server:
                    for _ in range(300):  # Each reply gives the proxy a turn, until it is stuck too.
                        with contextlib.suppress(BlockingIOError):
                            peer.send(bytes(1 << 20), socket.MSG_DONTWAIT)
                        server.sendall(b"x")
                        self.assertEqual(peer.recv(1), b"x")
                    server.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                self.assertRaises(ConnectionResetError, peer.recv, 1)

    def test_a_drain_that_times_out_is_a_failure(self):
        target = str(self.start("echo_server", "0"))
        servers = []
        for name, *arguments in (["echo_server", "0"], ["tcp_proxy", "0", "127.0.0.1", target]):
            server = self.enterContext(subprocess.Popen(
                [PROGRAMS / name, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                text=True))
            self.addCleanup(server.kill)
            peer = self.enterContext(socket.create_connection(("127.0.0.1", read_port(server))))
            peer.sendall(b"x")
            self.assertEqual(peer.recv(1), b"x")
            server.send_signal(signal.SIGTERM)
            servers.append((name, server))
        for name, server in servers:
            self.assertIn(f"{name}: the drain timed out", server.communicate()[1])
            self.assertEqual(server.returncode, 1)

    def test_a_bad_port_is_named(self):
        result = run("echo_server", "70000")
        self.assertEqual(result.returncode, 1)
        self.assertIn("'70000' is not a port", result.stderr)


class FileCopy(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.source, self.target = self.folder / "source", self.folder / "target"

    def test_the_copy_is_equal(self):
        for size in (2_500_001, 1 << 20, 0):
            self.source.write_bytes(os.urandom(size))
            self.assertEqual(run("file_copy", self.source, self.target).returncode, 0)
            self.assertTrue(self.target.read_bytes() == self.source.read_bytes())

    def test_a_source_without_a_size_is_copied_whole(self):
        sent = os.urandom(300_000)
        subprocess.run([PROGRAMS / "file_copy", "/dev/stdin", self.target], input=sent, check=True)
        self.assertTrue(self.target.read_bytes() == sent)

    def test_a_full_target_is_named(self):
        self.source.write_bytes(b"x")
        result = run("file_copy", self.source, "/dev/full")
        self.assertEqual(result.returncode, 1)
        self.assertIn("/dev/full: No space left", result.stderr)

    def test_a_bad_source_is_named_and_spares_the_target(self):
        self.target.write_text("precious")
        for source in (self.source, self.folder, self.target):
            result = run("file_copy", source, self.target)
            self.assertEqual(result.returncode, 1)
            self.assertIn(str(source), result.stderr)
            self.assertEqual(self.target.read_text(), "precious")


unittest.main()
