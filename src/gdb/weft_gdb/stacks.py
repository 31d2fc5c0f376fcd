"""The tasks that are on a thread's stack.

A task that has not had to wait yet runs as a nested call of its awaiter. Below all of those is
`drive`, which holds the join that the last one ends into.
"""

from collections.abc import Iterator
from typing import NamedTuple

import gdb

from . import frames, symbols
from .frames import Site
from .function_name import short_function_name
from .objects import DETAIL, Object


class NestedTasks(NamedTuple):
    sites: list[Site]  # Innermost first.
    join: Object | None  # None if it was optimised out.


def _frames_from(frame: gdb.Frame | None) -> Iterator[gdb.Frame]:
    while frame is not None:
        yield frame
        frame = frame.older()


def _name(frame: gdb.Frame) -> str:
    return short_function_name(frame.name() or "")


def _pointer(frame: gdb.Frame, variable: str) -> int | None:
    try:
        return int(frame.read_var(variable))
    except (gdb.error, ValueError):
        return None


def _inlined_in(frame: gdb.Frame) -> list[gdb.Frame]:
    """`frame` and the functions that are inlined at its address, innermost last."""
    group = [frame]
    while (newer := group[-1].newer()) is not None and newer.type() == gdb.INLINE_FRAME:
        group.append(newer)
    return group


def _coroutine_in(frame: gdb.Frame) -> Site | None:
    """The coroutine that runs in `frame`, if one does."""
    if frame.type() == gdb.INLINE_FRAME:
        if not _name(frame.older()).endswith("coroutine_handle::resume"):
            return None
        return Site(_name(frame), frames.place_of(frame.find_sal()))
    group = _inlined_in(frame)
    callee = group[-1].newer()
    is_in_call = callee is not None and callee.type() != gdb.SIGTRAMP_FRAME
    # A return address may lie past the end of its function.
    symbol = symbols.symbol_around(frame.pc() - is_in_call)
    kind = frames.RESUME_FUNCTION.search(symbol)
    if not kind or frame.type() != gdb.NORMAL_FRAME:
        return None
    name = short_function_name(symbol)
    if kind[1] == "actor":
        # gdb may take g++'s code for inlined in the function that once called the coroutine. Then
        # only the innermost frame that has a coroutine's variable has the right line.
        frame = next((each for each in reversed(group) if _has_frame_pointer(each)), frame)
    return Site(name, frames.place_of(frame.find_sal()))


def _has_frame_pointer(frame: gdb.Frame) -> bool:
    try:
        frame.read_var("frame_ptr")
    except (gdb.error, ValueError):
        return False
    return True


def nested_tasks(first: gdb.Frame) -> NestedTasks | None:
    """From `first` down. None if that is in no task."""
    sites = []
    for frame in _frames_from(first):
        if site := _coroutine_in(frame):
            sites.append(site)
        elif _name(frame) == DETAIL + "drive":
            join = _pointer(frame, "parent")
            return NestedTasks(sites, Object(join, "join") if join else None) if sites else None
    return None  # Any coroutines that were met are another library's.


def running_fork(join: Object) -> tuple[int, NestedTasks] | None:
    """The number of the thread that still runs children of `join`, and the tasks below those."""
    selected_thread, selected_frame = gdb.selected_thread(), gdb.selected_frame()
    try:
        for thread in gdb.selected_inferior().threads():
            if not thread.is_stopped():
                continue
            thread.switch()
            for frame in _frames_from(gdb.newest_frame()):
                if (_name(frame).startswith(DETAIL + "fork_join::")
                        and _pointer(frame, "this") == join.address):
                    tasks = nested_tasks(frame)
                    return tasks and (thread.num, tasks)
    finally:
        selected_thread.switch()
        selected_frame.select()
    return None
