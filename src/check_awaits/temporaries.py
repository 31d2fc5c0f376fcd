"""Finds the temporaries that g++ 12 destroys twice (GCC bug 107288), in the compiler's own dumps.

g++ moves each temporary of a statement with co_await into the frame, and gives it a destructor
call. It does so even for one that only initializes a member, which it then copies bit by bit:

    struct string D.1 [value-expr: frame_ptr->D.1_1_2];
    D.2.text = D.1
    finally { message::~message (&D.2); }
    finally { string::~string (&D.1); }

So a statement is miscompiled just if one temporary is in the frame, is copied, and is destroyed.
"""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from commands import Command
from reports import Finding

LITERAL = re.compile(r'"(?:\\.|[^"\\])*"?')
IN_FRAME = re.compile(r"(?<!\S)(\S+) (D\.\d+) \[value-expr: frame_ptr->(D\.\w+)\]")
# The whole object, as the value of an assignment, of a member, or of one side of ?:.
COPIED = re.compile(r"(?:= ?|[?:] )(?:\([^()]*\) )*(D\.\d+)\b(?![.\[]|->)")
ADDRESS = re.compile(r"&(D\.\d+)[,)]")
FIELD = re.compile(r"frame_ptr->(D\.\w+)")
PLACE = re.compile(r"\[(.*?):(\d+):\d+\] ")


def lines_of(dump: Path) -> Iterator[str]:
    if dump.exists():  # A file without functions has none.
        with dump.open("rb") as lines:
            yield from (os.fsdecode(line.strip()) for line in lines)


def destroyed_twice(original: Iterable[str]) -> dict[str, tuple[str, str]]:
    """Maps the frame's field for each such temporary to its type and its coroutine."""
    found: dict[str, tuple[str, str]] = {}
    in_frame: dict[str, tuple[str, str]] = {}
    copied: set[str] = set()
    function, last_two = "", ("", "")
    for line in original:
        if line.startswith(";; Function "):
            function = line.removeprefix(";; Function ").removeprefix("void ").partition("(")[0]
            in_frame, copied = {}, set()
        elif "D." in line:
            code = LITERAL.sub("", line)
            if declared := IN_FRAME.search(code):
                in_frame[declared[2]] = declared[3], declared[1]
            elif last_two == ("finally", "{"):
                for name in copied.intersection(ADDRESS.findall(code)):
                    field, type_name = in_frame[name]
                    found[field] = type_name, function
            else:
                copied.update(name for name in COPIED.findall(code) if name in in_frame)
        last_two = last_two[1], line
    return found


def places_of(fields: Iterable[str], gimple: Iterable[str]) -> dict[str, tuple[str, int]]:
    """Where the statement of each field is.

    A temporary's construction bears the place of the coroutine's end. The `try` after it bears that
    of the statement, except in a loop's condition, where the awaiter is the first to have one.
    """
    places: dict[str, tuple[str, int]] = {}
    unseen, constructed, end = set(fields), set[str](), ""
    for line in gimple:
        if not (place := PLACE.match(line)):
            continue
        if line.endswith("] try") or "::await_ready (" in line:
            if place[0] != end:
                places.update(dict.fromkeys(constructed, (place[1], int(place[2]))))
                constructed.clear()
        elif new := unseen.intersection(FIELD.findall(line)):
            places.update(dict.fromkeys(new, (place[1], int(place[2]))))
            unseen -= new
            constructed |= new
            end = place[0]
        elif "] actor.suspend.ret:" in line:
            constructed.clear()  # A coroutine that a macro makes is all in one place.
    return places


def check(command: Command) -> set[Finding]:
    with tempfile.TemporaryDirectory() as scratch:
        original, gimple = Path(scratch, "original"), Path(scratch, "gimple")
        # Sanitizers would wrap their own checks around the destructor calls.
        options = ["-fno-sanitize=all", f"-fdump-tree-original={original}", "-o", f"{scratch}/out"]
        command.run(*options, "-fsyntax-only")
        if not destroyed_twice(lines_of(original)):
            return set()
        # Only the later dump has line numbers, and it takes a compilation, which -flto cuts short.
        # That numbers the temporaries anew, so the first dump is read again.
        command.run(*options, "-S", "-O0", "-g0", "-flto", "-fkeep-inline-functions",
                    "-fkeep-static-functions", f"-fdump-tree-gimple-lineno={gimple}")
        faults = destroyed_twice(lines_of(original))
        places = places_of(faults, lines_of(gimple))

    findings: dict[tuple[str, int, str], Finding] = {}
    for field, (type_name, function) in faults.items():
        # A template that is instantiated and never used gets no code, and so no line.
        name, line = places.get(field, (command.source, 1))
        where = "this statement" if field in places else f"a statement of {function}"
        what = "lambda" if type_name.startswith("._anon") else f"'{type_name}'"
        findings.setdefault((name, line, where), Finding(
            command.path_of(name), line,
            f"g++ 12 destroys a temporary {what} twice in {where}; put the aggregate, lambda or "
            "other value that holds it in a variable, in a statement without co_await or "
            "co_yield [await-temporaries]"))
    return set(findings.values())
