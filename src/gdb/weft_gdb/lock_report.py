"""The dump's text on who holds which lock, and on cycles of waits."""

from . import dependency_graph
from .dependency_graph import Vertex
from .frames import Site
from .text import counted, tally
from .wait_graph import Hold, Lock, Task, Wait, WaitGraph

MOST_HOLDER_LINES = 8
MOST_LIBRARY_FRAMES = 24


def _site_of(task: Task) -> Site:
    """The nearest at or above `task` in the user's code, or else its own."""
    each: Task | None = task
    for _ in range(MOST_LIBRARY_FRAMES):
        if each is None:
            break
        if not each.site.is_library_code():
            return each.site
        each = each.awaiter
    return task.site


def _holder(hold: Hold) -> str:
    if not hold.job:
        return "an unknown owner"
    return f"{_site_of(hold.task)}, in {hold.job}" if hold.task else hold.job


class LockReport:
    def __init__(self, graph: WaitGraph) -> None:
        self._graph = graph
        self._lines: dict[Lock, list[str]] = {}

    def _describe_lock(self, lock: Lock) -> list[str]:
        if lock not in self._lines:
            holders = tally(map(_holder, lock.holds))
            shown = [counted(count, text) for text, count in holders[:MOST_HOLDER_LINES]]
            if left_out := sum(count for _, count in holders[MOST_HOLDER_LINES:]):
                shown.append(f"{left_out} more")
            self._lines[lock] = [f"{lock.type} held by {each}" for each in shown]
        return self._lines[lock]

    def holders_for(self, wait: int) -> list[str]:
        record = self._graph.waits.get(wait)
        return self._holders(record) if record else []

    def _holders(self, wait: Wait) -> list[str]:
        return list(dict.fromkeys(line for need in wait.needs if need.lock
                                  for line in self._describe_lock(need.lock)))

    def _describe_wait(self, wait: Wait) -> str:
        site = _site_of(wait.task)
        return (f"{site.function} waits for {wait.subject} at {site.place}, in {wait.task.job}\n"
                + "".join(f"      {line}\n" for line in self._holders(wait)))

    def _describe_cycles(self, cycles: list[list[Vertex]], heading: str) -> str:
        wait_at = {wait.vertex: wait for wait in self._graph.waits.values()}
        sections = []
        for cycle in cycles:
            if members := tally(self._describe_wait(wait_at[each])
                                for each in cycle if each in wait_at):
                sections.append(f"{heading}:\n" + "".join(
                    "  " + counted(count, text) for text, count in members))
        return "".join(counted(count, text) for text, count in tally(sections))

    def cycles(self) -> list[str]:
        reached = dependency_graph.reachable_from(
            wait.vertex for wait in self._graph.waits.values())
        stuck = dependency_graph.stuck(reached)
        others = [cycle for cycle in dependency_graph.cycles(reached) if stuck.isdisjoint(cycle)]
        text = (self._describe_cycles(dependency_graph.cycles(stuck), "deadlock") +
                self._describe_cycles(others,
                                      "deadlock, unless a timeout or another task ends it"))
        return text.split("\n")[:-1]
