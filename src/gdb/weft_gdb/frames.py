"""Coroutine frames, and the joins that lead from each to the task that awaits it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import gdb

from . import caches, memory, symbols
from .errors import Unreadable
from .function_name import short_function_name
from .memory import WORD
from .objects import Object

# With both compilers a frame begins with its resume and destroy functions, and the promise follows.
PROMISE_OFFSET = 2 * WORD
FRAME_ALIGNMENT = 16
LARGEST_FRAME = 1 << 20
MOST_SWITCHES = 1000
RESUME_FUNCTION = re.compile(r"\.(actor|resume)\b")
DESTROY_FUNCTION = re.compile(r"\.(destroy|cleanup)\b")


class Site(NamedTuple):
    function: str
    place: str  # FILE:LINE, or empty if that is unknown.

    def __str__(self) -> str:
        return f"{self.function} at {self.place}" if self.place else self.function

    def is_library_code(self) -> bool:
        return self.function.startswith("weft::")


def users_sites(sites: Iterable[Site]) -> list[Site]:
    """The user's own lines say more than weft's, unless there are none."""
    sites = list(sites)
    return [site for site in sites if not site.is_library_code()] or sites


def place_of(line: gdb.Symtab_and_line | gdb.Symbol) -> str:
    return f"{line.symtab.filename}:{line.line}" if line.symtab and line.line else ""


@caches.per_program
def source_location(record: int) -> Site:
    """`record` is what a `std::source_location` points to."""
    file, function = (memory.c_string(memory.integer(record + i * WORD)) for i in range(2))
    return Site(short_function_name(function), f"{file}:{memory.integer(record + 2 * WORD, 4)}")


def site_of(task: Object) -> Site:
    """Where a task is suspended."""
    return source_location(task.word("site"))


def definition_of(task: Object) -> Site:
    """For a task that may never have suspended."""
    resume = memory.integer(task.address - PROMISE_OFFSET)
    name = symbols.symbol_at(resume)
    if not RESUME_FUNCTION.search(name):
        raise Unreadable(f"no coroutine lies at {task.address:#x}")
    name = short_function_name(name)
    # With clang the first instruction may be of inlined code. With g++ the function may be wrong.
    function = symbols.function_at(resume)
    place = place_of(function) if function and short_function_name(function.name) == name else ""
    return Site(name, place or place_of(gdb.find_pc_line(resume)))


def counting_join(join: Object) -> Object:
    """Steps over the joins that only pass a task's end on: switches, and the arms of a race."""
    for _ in range(MOST_SWITCHES):
        role = join.enumerator("role_")
        if role == "arm":
            join = join.cast("race_arm").follow("race_", "race").cast("join")
        elif role == "owner" and symbols.is_a(join.cast("task_owner").address, "switch_job"):
            join = join.cast("switch_job").follow("outer_", "join")
        elif role == "invalid":
            break
        else:
            return join
    raise Unreadable(f"no join lies at {join.address:#x}")


def suspended_awaiter(join: Object) -> Object | None:
    join = counting_join(join)
    role = join.enumerator("role_")
    if role == "scope":
        return join.cast("scope_join").follow_if_set("suspended_body_", "frame")
    if role == "owner" or join.integer("counter_") <= 0:
        return None
    return join.cast("task_join").follow("awaiter_", "frame")


def unfinished_children(join: Object) -> int:
    """Of a `counting_join`."""
    role = join.enumerator("role_")
    if role == "owner":
        return 1
    body_has_count = role == "scope" and suspended_awaiter(join) is None
    return join.integer("counter_") - body_has_count


def enclosing_task(join: Object) -> Object:
    """The awaiter of a join on which it has not suspended, and which so has no pointer to it.

    The join is a variable in that task's frame, so the nearest start of a frame below is its own.
    """
    start = join.address - join.address % FRAME_ALIGNMENT
    for address in range(start, start - LARGEST_FRAME, -FRAME_ALIGNMENT):
        resume, destroy = memory.integer(address), memory.integer(address + WORD)
        if (resume and destroy and RESUME_FUNCTION.search(symbols.symbol_at(resume))
                and DESTROY_FUNCTION.search(symbols.symbol_at(destroy))):
            return Object(address + PROMISE_OFFSET, "frame")
    raise Unreadable(f"no coroutine holds the join at {join.address:#x}")
