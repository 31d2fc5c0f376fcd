"""Runs gdb, and the program that it looks at."""

import contextlib
import os
import re
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SCRIPT = ROOT / "src/gdb/weft.py"
SEPARATOR = "--- next command ---\n"


def gdb(target, *commands, script=SCRIPT, locale="C.UTF-8"):
    """What each command prints, errors included. `target` is the arguments for the program."""
    arguments = [os.environ.get("GDB", "gdb"), "-nx", "-batch",
                 "-iex", "set debuginfod enabled off", *target,
                 "-ex", "set may-call-functions off", "-ex", f"source {script}"]
    for command in commands:
        arguments += ["-ex", f"echo {SEPARATOR[:-1]}\\n", "-ex", command]
    arguments += ["-ex", f"echo {SEPARATOR[:-1]}\\n"]
    output = subprocess.run(arguments, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, env={**os.environ, "LC_ALL": locale},
                            timeout=500, check=False).stdout.decode()
    parts = output.split(SEPARATOR)
    if "Python Exception" in output or "Traceback" in output or len(parts) != len(commands) + 2:
        raise AssertionError(output)
    return parts[1:-1]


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
