"""Runs the run_commands example, whose path is given, beside xargs and as its users would."""

import os
import pty
import signal
import subprocess
import sys
import tempfile
import unittest
from contextlib import suppress

PROGRAM = os.path.abspath(sys.argv.pop(1))
XARGS = ["xargs", "--delimiter=\n", "--max-args=1"]
COMMANDS = b"".join(
    b"echo %d 'a  b' \"$((%d * 7))\" | tr a-z A-Z; echo caf\xc3\xa9 %d >&2\n" % (n, n, n)
    for n in range(100)
)


def run(text, *arguments, **options):
    return subprocess.run([PROGRAM, *arguments], input=text, capture_output=True, **options)


def xargs(text, jobs):
    return subprocess.run([*XARGS, "-P", jobs, "sh", "-c"], input=text, capture_output=True)


class BesideXargs(unittest.TestCase):
    def test_one_at_a_time_gives_the_same_bytes(self):
        text = COMMANDS + b"cat\nprintf 'no\\0end'\nseq 100000\n"
        ours, theirs = run(text, "-P", "1"), xargs(text, "1")
        self.assertEqual((ours.returncode, theirs.returncode), (0, 0))
        self.assertEqual((ours.stdout, ours.stderr), (theirs.stdout, theirs.stderr))

    def test_several_at_a_time_give_the_same_lines(self):
        ours, theirs = run(COMMANDS, "-P", "8"), xargs(COMMANDS, "8")
        self.assertEqual(len(ours.stdout.splitlines()), 100)
        self.assertCountEqual(ours.stdout.splitlines(), theirs.stdout.splitlines())
        self.assertCountEqual(ours.stderr.splitlines(), theirs.stderr.splitlines())


class Running(unittest.TestCase):
    def test_commands_run_side_by_side_and_their_output_is_not_mixed(self):
        with tempfile.TemporaryDirectory() as folder:
            os.mkfifo(f"{folder}/meet")
            text = b"echo a; echo >meet; echo a\necho b; read x <meet; echo b\n"
            done = run(text, "-P", "2", cwd=folder)
        self.assertIn(done.stdout, (b"a\na\nb\nb\n", b"b\nb\na\na\n"))

    def test_a_failure_is_reported_as_text_and_the_rest_goes_on(self):
        done = run(b"\nexit 3 # \x1b[2J\nkill $$\nyes\necho last\n", "-P1", "--max-output=99")
        self.assertEqual((done.returncode, done.stdout), (1, b"last\n"))
        self.assertIn(b'line 2: "exit 3 # \\x1b[2J": exit status 3\n', done.stderr)
        self.assertIn(b'line 3: "kill $$": signal 15 (Terminated)\n', done.stderr)
        self.assertIn(b"(max_output is 99 bytes)", done.stderr)

    def test_the_time_limit_ends_a_command_that_ignores_sigterm(self):
        done = run(b"trap '' TERM; sleep 600\n", "--timeout=0.05", "--grace-period=0.01")
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"timed out after 0.05 s", done.stderr)

    def test_a_signal_ends_the_commands_and_then_the_program(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            with tempfile.TemporaryDirectory() as folder:
                os.mkfifo(f"{folder}/alive")
                with subprocess.Popen([PROGRAM], stdin=subprocess.PIPE, cwd=folder) as program:
                    program.stdin.write(b"exec >alive; sleep 600 & echo $$; wait\n")
                    program.stdin.flush()
                    with open(f"{folder}/alive") as alive:
                        shell = int(alive.readline())
                        program.send_signal(number)
                        self.assertEqual(program.wait(), -number)
                        self.assertEqual(alive.read(), "")
                self.assertFalse(os.path.exists(f"/proc/{shell}"))

    def test_a_terminal_gets_a_progress_line_that_overwrites_no_output(self):
        ours, theirs = pty.openpty()
        text = b"false\nprintf half\necho ' a line'\n"
        subprocess.run([PROGRAM, "-P1"], input=text, stdout=theirs, stderr=theirs)
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # A terminal ends with EIO.
            while block := os.read(ours, 4096):
                shown += block
        os.close(ours)
        self.assertIn(b"\r1 running, 1 done, 1 failed", shown)
        self.assertIn(b"\r\x1b[Khalf a line\r\n", shown)
        self.assertTrue(shown.endswith(b"0 running, 3 done, 1 failed\x1b[K\r\x1b[K"), shown)


class Input(unittest.TestCase):
    def test_the_form_of_the_lines_does_not_matter(self):
        for text in (
            b"echo a\r\necho b\r\n",
            b"\xef\xbb\xbfecho a\necho b\n",
            b"\necho a\n \t\n\necho b",
        ):
            done = run(text, "-P1")
            self.assertEqual((done.returncode, done.stdout, done.stderr), (0, b"a\nb\n", b""))

    def test_what_is_no_command_is_named_and_nothing_after_it_runs(self):
        for text, cause in (
            ("echo b\n".encode("utf-16"), b"is UTF-16"),
            ("echo b\n".encode("utf-16-be"), b"NUL byte"),
            (b"echo b\recho c\n", b"carriage return"),
            (b"x" * 200_000, b"too long"),
        ):
            done = run(b"echo a\n" + text + b"\necho d\n")
            self.assertEqual((done.returncode, done.stdout), (2, b"a\n"))
            self.assertRegex(done.stderr, b"^run_commands: line 2: .*" + cause)

    def test_options(self):
        self.assertIn(b"--timeout", run(b"", "--help").stdout)
        for bad in ("-P0", "--timeout=nan", "--timeout=5m", "--max-output=-1", "extra"):
            self.assertEqual(run(b"", bad).returncode, 2, bad)


unittest.main()
