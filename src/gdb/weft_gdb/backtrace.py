"""`weft bt`: the running task, and those that await it.

A task that has not had to wait yet runs as a nested call of its awaiter, so the first few are on
the thread's stack. Below them is `drive`, which holds the join of the last. From there on the chain
is in the coroutines' frames.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import gdb

from . import executors, frames, symbols
from .errors import Unreadable
from .frames import Site
from .function_name import short_function_name
from .objects import DETAIL, Object

NO_TASK = ("The selected frame is in no weft task. `weft tasks` lists the tasks that wait, and "
           "`thread apply all -s weft bt` those that run.")


class Entry(NamedTuple):
    site: Site
    remark: str = ""


def _older_frames(frame: gdb.Frame | None) -> Iterator[gdb.Frame]:
    while frame is not None:
        yield frame
        frame = frame.older()


def _function_name(frame: gdb.Frame) -> str:
    return short_function_name(frame.name() or "")


def _resume_function(frame: gdb.Frame) -> str:
    """The symbol of the coroutine that runs in `frame`, if one does."""
    if frame.type() != gdb.NORMAL_FRAME:
        return ""
    # A return address may lie past the end of its function.
    name = symbols.symbol_around(frame.pc() - (0 if _is_innermost(frame) else 1))
    return name if frames.RESUME_FUNCTION.search(name) else ""


def _is_innermost(frame: gdb.Frame) -> bool:
    """Whether it was stopped, and is not in a call."""
    newer = frame.newer()
    while newer is not None and newer.type() == gdb.INLINE_FRAME:
        newer = newer.newer()
    return newer is None or newer.type() == gdb.SIGTRAMP_FRAME


def _pointer(frame: gdb.Frame, variable: str) -> int | None:
    """None if it was optimised out."""
    try:
        value = frame.read_var(variable)
        return int(value if value.type.strip_typedefs().code == gdb.TYPE_CODE_PTR
                   else value.address)
    except (gdb.error, TypeError, ValueError):
        return None


def _task_in(frame: gdb.Frame) -> int | None:
    """The address of a running coroutine's promise, by g++'s variable or by clang's."""
    start = _pointer(frame, "frame_ptr") or _pointer(frame, "__coro_frame")
    return start + frames.PROMISE_OFFSET if start else _pointer(frame, "__promise")


def _running_site(frame: gdb.Frame) -> Site:
    return Site(short_function_name(_resume_function(frame)), frames.place_of(frame.find_sal()))


def _tasks_on_stacks() -> dict[int | None, Entry]:
    selected_thread, selected_frame = gdb.selected_thread(), gdb.selected_frame()
    found = {}
    try:
        for thread in gdb.selected_inferior().threads():
            if not thread.is_stopped():
                continue
            thread.switch()
            for frame in filter(_resume_function, _older_frames(gdb.newest_frame())):
                found[_task_in(frame)] = Entry(_running_site(frame), f"on thread {thread.num}")
    finally:
        selected_thread.switch()
        selected_frame.select()
    return found


def _nested_tasks() -> tuple[list[Entry], Object | None]:
    """The tasks on the stack from the selected frame down, and the join of the last if known."""
    entries: list[Entry] = []
    task = None
    for frame in _older_frames(gdb.selected_frame()):
        if _resume_function(frame):
            entries.append(Entry(_running_site(frame)))
            task = _task_in(frame)
        elif _function_name(frame) == DETAIL + "drive":
            if join := _pointer(frame, "parent"):
                return entries, Object(join, "join")
            return entries, Object(task, "frame").follow("parent", "join") if task else None
    return [], None  # Any coroutines that were met are another library's.


class _Awaiters:
    """The tasks above a join. `job` is set once the last of them has been given."""

    def __init__(self, join: Object | None) -> None:
        self._join = join
        self._on_stacks: dict[int | None, Entry] | None = None
        self.job = ""

    def __iter__(self) -> Iterator[Entry]:
        if self._join is None:
            raise Unreadable("the pointer to the awaiter is optimised out")
        seen: set[int] = set()
        join = frames.counting_join(self._join)
        while join.enumerator("role_") != "owner":
            if join.address in seen:
                raise Unreadable(f"the chain loops at {join.address:#x}")
            seen.add(join.address)
            if task := frames.suspended_awaiter(join):
                yield Entry(frames.site_of(task))
            else:
                task = frames.enclosing_task(join)
                yield self._busy_awaiter(task)
            join = frames.counting_join(task.follow("parent", "join"))
        if not symbols.is_a(join.cast("task_owner").address, "operation"):
            self.job = executors.job_label_of(join.cast("job_state"))

    def _busy_awaiter(self, task: Object) -> Entry:
        """One that still runs another child of the same fork, or the body of a scope."""
        site = Site(frames.definition_of(task).function, "")
        if site.is_library_code():
            return Entry(site)
        if self._on_stacks is None:
            self._on_stacks = _tasks_on_stacks()
        return self._on_stacks.get(task.address, Entry(site, "which has not suspended yet"))


def backtrace(limit: int) -> Iterator[str]:
    entries, join = _nested_tasks()
    if not entries:
        raise gdb.GdbError(NO_TASK)
    awaiters = _Awaiters(join)
    shown: list[Entry] = []
    try:
        users = (each for each in itertools.chain(entries, awaiters)
                 if not each.site.is_library_code())
        shown.extend(itertools.islice(users, limit + 1))
        end = f"in {awaiters.job}" if awaiters.job else ""
    except Unreadable as error:
        end = f"(cannot read the rest: {error})"
    if len(shown) > limit:
        end = "(more follow: give `weft bt` a larger count)"
    for number, entry in enumerate((shown or entries)[:limit]):
        yield f"#{number:<2} {entry.site}{', ' if entry.remark else ''}{entry.remark}"
    if end:
        yield end
