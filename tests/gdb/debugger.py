"""Runs gdb, and the program that it looks at."""

import contextlib
import os
import re
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SCRIPT = ROOT / "src/gdb/weft.py"
END = "--- end of output ---"


@contextlib.contextmanager
def session(*arguments, script=SCRIPT):
    """Gives a function that runs a command in gdb, and returns what that prints, errors too."""
    settings = ("debuginfod enabled off", "may-call-functions off", "confirm off", "prompt",
                "width unlimited", "height unlimited")
    options = [part for each in settings for part in ("-iex", f"set {each}")]
    with subprocess.Popen([os.environ.get("GDB", "gdb"), "-nx", "-q", *options, *arguments],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          env={**os.environ, "LC_ALL": "C.UTF-8"}, encoding="utf-8") as process:

        def run(command):
            process.stdin.write(f"{command}\necho {END}\\n\n")
            process.stdin.flush()
            output = ""
            while line := process.stdout.readline():
                output += line
                if "Python Exception" in line or "Error while executing Python" in line:
                    break
                if line.endswith(END + "\n"):
                    return output.removesuffix(END + "\n")
            process.kill()
            raise AssertionError(f"{command}\n{output}")

        run(f"source {script}")
        yield run


@contextlib.contextmanager
def hung_program(program, queued_jobs=5):
    """Gives gdb's arguments to attach to it, and its own task dump."""
    # Each further arena would add 64 MB to a core file.
    with subprocess.Popen([program, str(queued_jobs)], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                          env={**os.environ, "MALLOC_ARENA_MAX": "1"}) as process:
        try:
            dump = process.stdout.read()
            if not dump:
                raise AssertionError(f"{program} ended with {process.wait()}")
            yield [program, "-p", str(process.pid)], dump
        finally:
            process.kill()


def place(mark):
    """FILE:LINE of the comment `// @mark` in the program."""
    for path in (HERE / "program").glob("*.cpp"):
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if line.endswith(f"// @{mark}"):
                return f"{path.name}:{number}"
    raise KeyError(mark)


def without_folders(text):
    return re.sub(r" at \S*/", " at ", text)
