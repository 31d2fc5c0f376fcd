"""Runs weft's programs and their peers on loopback, and waits for what they print."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import unittest
from contextlib import suppress
from pathlib import Path

from certificates import certificate, intermediate, root

WEFT_PROGRAMS = Path(os.environ["WEFT_PROGRAMS"])
# Seconds until a wait counts as a hang. It is below ctest's limit, so that the output is shown.
TIMEOUT = 100
VERSIONS = {"TLSv1.2": "-tls1_2", "TLSv1.3": "-tls1_3"}
# Debian's OpenSSL needs this to speak TLS 1.1 at all.
TLS_1_1 = ["-tls1_1", "-cipher", "DEFAULT:@SECLEVEL=0"]


class Program:
    """A running program, with its standard output and error as one text."""

    def __init__(self, command, **options):
        self._command = [str(each) for each in command]
        options = {"stdin": subprocess.PIPE, "stderr": subprocess.STDOUT} | options
        # The program dies with the tests, even if they are killed.
        self._process = subprocess.Popen(["setpriv", "--pdeathsig=KILL", *self._command],
                                         stdout=subprocess.PIPE, bufsize=0, **options)
        self._changed = threading.Condition()
        self._has_ended = False
        self._matched = 0
        self._pieces = []
        self._reader = threading.Thread(target=self._collect)
        self._reader.start()

    def _collect(self):
        while not self._has_ended:
            piece = self._process.stdout.read(1 << 20)
            with self._changed:
                self._pieces.append(piece.decode("latin-1"))
                self._has_ended = not piece
                self._changed.notify()

    def _failure(self, what):
        return AssertionError(f"{' '.join(self._command)}\n{what}:\n{self.output[-4000:]}")

    @property
    def output(self):
        return "".join(self._pieces)

    def expect(self, pattern):
        """Waits for `pattern` to be printed after the last match, and gives the new match."""
        def search():
            return re.compile(pattern).search(self.output, self._matched)

        with self._changed:
            self._changed.wait_for(lambda: self._has_ended or search(), TIMEOUT)
        if not (match := search()):
            raise self._failure(f"did not print {pattern!r}")
        self._matched = match.end()
        return match

    def type(self, text):
        self._process.stdin.write(text.encode())

    def signal(self, number):
        self._process.send_signal(number)

    def finish(self, status=0):
        """Ends its input, waits for it to exit with `status`, and gives all its output."""
        if self._process.stdin:
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(TIMEOUT)
            self._reader.join()
        if self._process.returncode != status:
            raise self._failure(f"has the status {self._process.returncode}, not {status}")
        return self.output

    def stop(self):
        """SIGTERM must end it cleanly. Gives all its output."""
        self.signal(signal.SIGTERM)
        return self.finish()

    def kill(self):
        self._process.kill()
        with self._process:
            self._reader.join()


class PeerTest(unittest.TestCase):
    """Whatever a test starts ends with it."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="weft-peers-")))

    def start(self, *command, **options):
        program = Program(command, **options)
        # A program that is killed has no exit status to show this.
        self.addCleanup(lambda: self.assertNotIn("ThreadSanitizer", program.output))
        self.addCleanup(program.kill)
        return program

    def large_file(self, name, size=8_000_000):
        """More than sockets hold. `openssl` takes no part of it for a command."""
        path = self.folder / name
        path.write_text(os.urandom(size // 2).hex())
        return path

    def assert_same_files(self, first, second):
        self.assertTrue(first.read_bytes() == second.read_bytes(), f"{second} is not {first}")

    def _tls_peer(self, role, settings, **options):
        """A list gives a setting several times, and None leaves it out.

        certificate, roots, alpn   The context's options. A server reloads at SIGHUP.
        optional, insecure         `client_certificate_optional`, `insecure_skip_verification`.
        host, port, connections    The name that a client verifies, and how often it connects.
        starttls                   Begin in plain text.
        send                       A file to send, while it receives.
        receive                    Close after this many bytes, and not at the peer's close_notify.
        save, echo                 Write what it receives to this file, or back to the peer.
        """
        arguments = [f"{name}={each}" for name, value in settings.items() if value is not None
                     for each in (value if isinstance(value, list) else [value])]
        return self.start(WEFT_PROGRAMS / "tls_peer", role, *arguments, **options)

    def _listening(self, server, pattern):
        server.port = int(server.expect(pattern + r"127\.0\.0\.1:(\d+)\n")[1])
        return server

    def weft_server(self, **settings):
        server = self._tls_peer("server", {"certificate": certificate(), "echo": True} | settings)
        self.addCleanup(server.stop)
        return self._listening(server, "listening on ")

    def weft_client(self, port, environment=None, **settings):
        defaults = {"port": port, "host": "localhost", "roots": root(), "connections": 1}
        return self._tls_peer("client", defaults | settings, env=os.environ | (environment or {}))

    def http_service(self, *flags, tls=True):
        """With `tls`, it serves a copy of `certificate()`, which is at `.pem`."""
        pem = shutil.copy(certificate(), self.folder / "service.pem")
        limits = [f"--{each}=3600000" for each in (
            "idle-timeout", "request-timeout", "linger-time", "drain-timeout", "drain-idle-timeout")
                  if not any(flag.startswith(f"--{each}=") for flag in flags)]
        service = self.start(WEFT_PROGRAMS / "http_service", "--port=0", "--threads=2", *limits,
                             *(["--cert", pem, "--key", pem] if tls else []), *flags)
        service.pem = pem
        return self._listening(service, "listening on https://" if tls else "listening on http://")

    def s_client(self, port, *flags, **options):
        return self.start("stdbuf", "-o0", "openssl", "s_client", "-connect", f"127.0.0.1:{port}",
                          "-CAfile", root(), "-verify_return_error", *flags, **options)

    def s_server(self, *flags, pem=None, **options):
        server = self.start("stdbuf", "-o0", "openssl", "s_server", "-accept", "127.0.0.1:0",
                            "-CAfile", root(), *presenting(pem or certificate()), *flags, **options)
        return self._listening(server, "ACCEPT ")

    def gnutls_cli(self, port, *flags, **options):
        return self.start("stdbuf", "-o0", "gnutls-cli", "--x509cafile", root(), "--port", port,
                          *flags, "127.0.0.1", **options)

    def curl(self, *arguments, status=0):
        return self.start("curl", "--disable", "--silent", "--show-error", "--noproxy", "*",
                          "--cacert", root(), *arguments).finish(status)


def presenting(pem):
    """The flags with which `openssl` presents the whole chain of `pem`."""
    return ["-cert", pem, "-cert_chain", intermediate()]
