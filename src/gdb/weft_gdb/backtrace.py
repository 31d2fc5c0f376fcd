"""`weft bt`: the running task, and those that await it."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import gdb

from . import executors, frames, stacks, symbols
from .errors import Unreadable
from .frames import Site
from .objects import DETAIL, Object

NO_TASK = ("The selected frame is in no weft task. `weft tasks` lists the tasks that wait, and "
           "`thread apply all -s weft bt` those that run.")


class Entry(NamedTuple):
    site: Site
    remark: str = ""


class Awaiters:
    """The tasks above a join. `job` is set once the last of them has been given."""

    def __init__(self, join: Object | None) -> None:
        self._first = join
        self.job = ""

    def __iter__(self) -> Iterator[Entry]:
        join, seen = self._first, set()
        while join is not None:
            join = frames.counting_join(join)
            if join.address in seen:
                raise Unreadable(f"the chain loops at {join.address:#x}")
            seen.add(join.address)
            role = join.enumerator("role_")
            if role == "owner":
                self._note_job(join)
                return
            if task := frames.suspended_awaiter(join):
                yield Entry(frames.site_of(task))
            elif role == "fork" and (found := stacks.running_fork(join)):
                thread, (sites, join) = found
                yield from (Entry(site, f", on thread {thread}") for site in sites)
                continue
            else:  # It runs the body of a scope, or is about to suspend.
                task = frames.enclosing_task(join)
                yield Entry(Site(frames.definition_of(task).function, ""))
            join = task.follow("parent", "join")
        raise Unreadable("the pointer to the awaiter is optimised out")

    def _note_job(self, owner: Object) -> None:
        name = symbols.class_of(owner.cast("task_owner").address)
        if not name.startswith(DETAIL + "stream_operation<"):  # A call of an `asio_stream`.
            self.job = executors.job_label_of(owner.cast("job_state"))


def backtrace(limit: int) -> Iterator[str]:
    nested = stacks.nested_tasks(gdb.selected_frame())
    if nested is None:
        raise gdb.GdbError(NO_TASK)
    on_stack, awaiters = [Entry(site) for site in nested.sites], Awaiters(nested.join)
    # The user's own lines say more than weft's, unless there are none.
    users = (each for each in itertools.chain(on_stack, awaiters)
             if not each.site.is_library_code())
    shown: list[Entry] = []
    try:
        shown.extend(itertools.islice(users, limit + 1))
        end = f"in {awaiters.job}" if awaiters.job else ""
    except Unreadable as error:
        end = f"(cannot read the rest: {error})"
    if len(shown) > limit:
        end = "(more follow: give `weft bt` a larger count)"
    for number, entry in enumerate((shown or on_stack)[:limit]):
        yield f"#{number:<2} {entry.site}{entry.remark}"
    if end:
        yield end
