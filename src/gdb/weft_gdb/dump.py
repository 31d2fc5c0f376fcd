"""`weft tasks`: folds the tasks and writes them as src/introspection/dump.cpp does."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from . import executors, frames, stop_tree, unstarted_jobs, waits
from .clock import NO_CLOCK, Clock
from .errors import Unreadable, noting
from .lock_report import LockReport
from .objects import Object
from .stop_tree import Link
from .text import counted, printable, to_bytes
from .wait_graph import WaitGraph

DEEPEST_LEVEL = 32
MOST_SITES = 24
MOST_FAULTS = 8


@dataclass
class Group:
    """Entries that read the same, with everything below them."""
    title: str
    details: list[str] = field(default_factory=list)
    longest: int | None = None  # Set for a wait.
    is_leaf: bool = False
    count: int = 1
    children: list[Group] = field(default_factory=list)
    identity: bytes = b""

    def take_times_of(self, twin: Group) -> None:
        if self.longest is not None and twin.longest is not None:
            self.longest = max(self.longest, twin.longest)
        for child, twins_child in zip(self.children, twin.children):
            child.take_times_of(twins_child)


def _seconds(nanoseconds: int) -> str:
    return f"{nanoseconds / 1e9:.3f} s"


def _home_of(wait: Object) -> Object:
    return wait.follow("task_", "frame").follow("home", "scheduler")


def _describe_wait(wait: Object, clock: Clock, locks: LockReport | None) -> Group:
    sites = []
    task: Object | None = wait.follow("task_", "frame")
    while task and len(sites) < MOST_SITES:
        sites.append(frames.site_of(task))
        task = frames.suspended_awaiter(task.follow("parent", "join"))
    site, *awaiters = frames.users_sites(sites)
    details = locks.holders_for(wait.address) if locks else []
    details += [f"awaited by {each}" for each in awaiters]
    if task:
        details.append("awaited by more, which are left out")
    home = _home_of(wait)
    title = (f"{site.function} waits for {waits.waits_for(wait)} at {site.place}, "
             f"on '{printable(executors.name_of(home))}'")
    now = clock.now(home)
    return Group(title, details, None if now is None else now - wait.integer("since_"), True)


def _entries(links: list[Link], clock: Clock,
             locks: LockReport | None) -> Iterator[tuple[int, Group]]:
    """Those that are shown, each with the number of such above it."""
    levels = [0]
    for depth, kind, link in links:
        del levels[depth + 1:]
        levels.append(levels[-1] + (kind in ("job", "task_scope")))
        try:
            if kind == "wait":
                yield levels[depth], _describe_wait(link.cast("wait"), clock, locks)
            elif kind == "job":
                yield levels[depth], Group(executors.job_label_of(link.cast("job_state")))
            elif kind == "task_scope":
                yield levels[depth], Group("scope")
        except Unreadable as error:
            yield levels[depth], Group(f"(cannot read a {kind}: {error})", is_leaf=True)


def _fold(entries: deque[tuple[int, Group]], level: int) -> list[Group]:
    """Takes the entries of one level, and those below them, from the front of `entries`."""
    groups: dict[bytes, Group] = {}
    while entries and entries[0][0] >= level:
        _, group = entries.popleft()
        if level < DEEPEST_LEVEL:
            group.children = _fold(entries, level + 1)
            if not group.is_leaf and not group.children:
                group.title += ", running or ready"
        group.identity = to_bytes(group.title + "".join(group.details)) + b"".join(
            b"(%d %b)" % (child.count, child.identity) for child in group.children)
        if (known := groups.setdefault(group.identity, group)) is not group:
            known.count += 1
            known.take_times_of(group)
    return [groups[identity] for identity in sorted(groups)]


def _write(groups: list[Group], level: int, many: bool) -> Iterator[str]:
    indent = "  " * level
    for group in groups:
        several = many or group.count > 1
        waited = ("" if group.longest is None
                  else f", for {'up to ' if several else ''}{_seconds(group.longest)}")
        yield indent + counted(group.count, group.title) + waited
        yield from (f"{indent}    {line}" for line in group.details)
        yield from _write(group.children, level + 1, several)


def _write_unstarted(core: Object, clock: Clock, faults: list[str]) -> Iterator[str]:
    census = unstarted_jobs.count_unstarted(core, faults)
    for kind in sorted(census.counts, key=unstarted_jobs.Kind.order):
        count = census.counts[kind]
        label = executors.job_label(kind.name, executors.name_of(core), kind.is_on_strand)
        line = f"  {counted(count, label)}, {kind.state}"
        if kind in census.first_due and (now := clock.now(core)) is not None:
            due_in = max(0, census.first_due[kind] - now)
            line += f", {'the first ' if count > 1 else ''}due in {_seconds(due_in)}"
        yield line


def _write_faults(faults: list[str]) -> Iterator[str]:
    distinct = list(dict.fromkeys(faults))
    yield from (f"(cannot read everything: {fault})" for fault in distinct[:MOST_FAULTS])
    if len(distinct) > MOST_FAULTS:
        yield f"(and {len(distinct) - MOST_FAULTS} more of those)"


def dump_tasks() -> Iterator[str]:
    faults: list[str] = []
    trees: list[tuple[Object, list[Link]]] = []
    with noting(faults):
        for core in executors.all_executors():
            trees.append((core, stop_tree.walk(core, faults)))

    clock, needs_graph = Clock(), False
    for wait in (each.link.cast("wait") for _, links in trees for each in links
                 if each.kind == "wait"):
        with noting([]):  # Its own line says so.
            clock.note_past(_home_of(wait), wait.integer("since_"))
            needs_graph = needs_graph or any(waits.targets_of(wait))
    locks = LockReport(WaitGraph((links for _, links in trees), faults)) if needs_graph else None

    for core, links in trees:
        with noting(faults):
            yield f"executor '{printable(executors.name_of(core))}'"
            yield from _write(_fold(deque(_entries(links, clock, locks)), 0), 1, False)
            yield from _write_unstarted(core, clock, faults)
    if locks:
        yield from locks.cycles()
    if not trees and not faults:
        yield "The program has no executor."
    yield from _write_faults(faults)
    if clock.has_guessed:
        yield NO_CLOCK
