"""Who waits for whom, by the rules of src/introspection/wait_graph.hpp.

The program stands still, so one graph is enough and a lock needs no epoch.
"""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from . import containers, executors, frames, waits
from .dependency_graph import Vertex
from .errors import noting
from .frames import Site
from .objects import Object, layout_of
from .stop_tree import KIND_MASK, NODE_KINDS, Link


@dataclass(frozen=True)
class Surroundings:
    """What the nodes from the root down mean for a wait."""
    job: str = ""
    top_job: Vertex | None = None
    is_shielded: bool = False
    is_interruptible: bool = False


@dataclass(eq=False)
class Task:
    vertex: Vertex
    end: int  # From its address to here is sure to be its frame.
    site: Site
    job: str
    awaiter: Task | None = None


@dataclass
class Hold:
    guard: int = 0
    taken_by: int = 0
    task: Task | None = None
    job: str = ""


@dataclass(eq=False)
class Lock:
    vertex: Vertex
    type: str
    holds: list[Hold]


@dataclass
class Need:
    lock: Lock | None = None
    writer_ahead: int = 0
    future: int = 0


@dataclass
class Wait:
    vertex: Vertex
    subject: str
    task: Task
    surroundings: Surroundings
    needs: list[Need] = field(default_factory=list)


@dataclass
class Join:
    vertex: Vertex
    unfinished: int
    children_seen: int = 0


def _kind_of(node: Object) -> str:
    return layout_of("link_kind").enumerators[node.cast("stop_link").integer("state_") & KIND_MASK]


def _join_that_owns(node: Object) -> Object:
    """Of a node of the kind `task_scope`."""
    group = Object(node.address - layout_of("group_join").member("node_")[0], "group_join")
    return group.cast("join")


def _scope_opened_by(task: Object, awaiter: Object | None) -> Object | None:
    node = task.follow("node", "stop_node")
    if _kind_of(node) != "task_scope":
        return None
    scope, parent = _join_that_owns(node), task.follow("parent", "join")
    is_inherited = (awaiter.word("node") == node.address if awaiter else
                    parent.address == scope.address or parent.enumerator("role_") == "call")
    return None if is_inherited or scope.enumerator("role_") != "scope" else scope


def _is_interruptible(kind: str, node: Object) -> bool:
    """Whether it is a timeout or a race."""
    triggers = {name: bit for bit, name in layout_of("stop_trigger").enumerators.items()}
    return bool(node.cast("stop_link").integer("state_") & triggers["timer"]) or (
        kind == "task_scope" and _join_that_owns(node).enumerator("role_") != "scope")


def _holds_of(lock: Object) -> list[Hold]:
    holds = [lock["first_"]] if lock.integer("first_is_taken_") else []
    holds += containers.intrusive_list(lock["taken_"], "lock_core::extra_hold")
    unrecorded = min(lock.integer("holders_") - len(holds), containers.MOST_ELEMENTS)
    return [Hold(each.word("guard"), each.word("job")) for each in holds] + [Hold()] * unrecorded


def _writer_ahead(waiter: Object, lock: Object) -> int:
    """For a reader that could share the lock with its holders: the wait that keeps it out."""
    can_share = waiter.enumerator("wanted_") == lock.enumerator("held_as_") == "shared"
    front = next(containers.intrusive_list(lock["sides_"], "queued_wait"), None)
    if front is None or (lock.integer("holders_") and not can_share):
        return 0
    return front.word("select_") if front.integer("is_arm_") else front.address


class WaitGraph:
    def __init__(self, trees: Iterable[list[Link]], faults: list[str]) -> None:
        self.waits: dict[int, Wait] = {}
        self._jobs: dict[int, str] = {}
        self._job_vertices: dict[int, Vertex] = {}
        self._tasks: dict[int, Task] = {}
        self._joins: dict[int, Join] = {}
        self._locks: dict[int, Lock] = {}
        for links in trees:
            self._add_tree(links, faults)
        for join in self._joins.values():
            join.vertex.is_live = join.children_seen != join.unfinished
        self._link_holders()
        self._link_waits()
        self._spread_cancellation()

    def _add_tree(self, links: list[Link], faults: list[str]) -> None:
        path = [Surroundings()]
        for depth, kind, link in links:
            del path[depth + 1:]
            path.append(path[-1])
            with noting(faults):
                if kind in NODE_KINDS:
                    path[-1] = self._enter(kind, link.cast("stop_node"), path[-1])
                elif kind == "wait":
                    self._add_wait(link.cast("wait"), path[-1])

    def _enter(self, kind: str, node: Object, here: Surroundings) -> Surroundings:
        if kind == "job":
            job = node.cast("job_state")
            self._jobs[job.address] = executors.job_label_of(job)
            here = replace(here, job=self._jobs[job.address])
            if here.top_job is None:
                here = replace(here, top_job=self._record_of(job.cast("join")).vertex)
                self._job_vertices[job.cast("future_state").address] = here.top_job
        elif kind == "shield":
            here = replace(here, is_shielded=True, is_interruptible=False)
        return replace(here, is_interruptible=True) if _is_interruptible(kind, node) else here

    def _record_of(self, join: Object) -> Join:
        if join.address not in self._joins:
            self._joins[join.address] = Join(Vertex(), frames.unfinished_children(join))
        return self._joins[join.address]

    def _add_wait(self, wait: Object, here: Surroundings) -> None:
        vertex = Vertex(is_live=True)  # So it stays if it cannot be read.
        record = Wait(vertex, waits.waits_for(wait), self._add_tasks(wait, vertex, here), here)
        vertex.is_live = not self._add_needs(wait, record.needs)
        if record.needs:
            self.waits[wait.address] = record

    def _add_tasks(self, wait: Object, needed: Vertex, here: Surroundings) -> Task:
        """Adds the task of `wait`, which it returns, and its awaiters."""
        chain: list[Task] = []
        awaited = wait.address
        task: Object | None = wait.follow("task_", "frame")
        while task and task.address not in self._tasks:
            record = Task(Vertex([needed]), awaited, frames.site_of(task), here.job)
            self._tasks[task.address] = record
            chain.append(record)
            parent = frames.counting_join(task.follow("parent", "join"))
            awaiter = frames.suspended_awaiter(parent)
            if scope := _scope_opened_by(task, awaiter):
                record.vertex.needs.append(self._record_of(scope).vertex)
            join = self._record_of(parent)
            join.children_seen += 1
            join.vertex.needs.append(record.vertex)
            needed, awaited, task = join.vertex, parent.address, awaiter
        if task:
            chain.append(self._tasks[task.address])
        for child, above in zip(chain, chain[1:]):
            child.awaiter = above
        return chain[0]

    def _add_needs(self, wait: Object, needs: list[Need]) -> bool:
        """False if something else than `needs` may end the wait."""
        targets = waits.targets_of(wait)
        for target in filter(None, targets):
            if target.layout.name == "lock_waiter":
                lock = target.follow("queue_", "wait_queue").cast("lock_core")
                needs.append(Need(self._lock_record(lock), _writer_ahead(target, lock)))
            else:
                needs.append(Need(future=target.address))
        return bool(targets) and all(targets)

    def _lock_record(self, lock: Object) -> Lock:
        if lock.address not in self._locks:
            self._locks[lock.address] = Lock(Vertex(needs_all=True), lock.enumerator("kind_"),
                                             _holds_of(lock))
        return self._locks[lock.address]

    def _link_holders(self) -> None:
        addresses = sorted(self._tasks)
        for lock in self._locks.values():
            for hold in lock.holds:
                above = bisect.bisect_right(addresses, hold.guard)
                if above and hold.guard < (task := self._tasks[addresses[above - 1]]).end:
                    hold.task = task
                    lock.vertex.needs.append(task.vertex)
                hold.job = hold.task.job if hold.task else self._jobs.get(hold.taken_by, "")

    def _vertex_of(self, need: Need) -> Vertex | None:
        if need.writer_ahead:
            writer = self.waits.get(need.writer_ahead)
            return writer.vertex if writer else None
        return need.lock.vertex if need.lock else self._job_vertices.get(need.future)

    def _link_waits(self) -> None:
        for wait in self.waits.values():
            for need in wait.needs:
                if vertex := self._vertex_of(need):
                    wait.vertex.needs.append(vertex)
                else:
                    wait.vertex.is_live = True

    def _spread_cancellation(self) -> None:
        """Sets live the waits that may be cancelled, and those of the jobs that they wait for."""
        by_job, reached = defaultdict(list), []
        for wait in self.waits.values():
            if wait.surroundings.is_interruptible:
                reached.append(wait)
            elif not wait.surroundings.is_shielded:
                by_job[wait.surroundings.top_job].append(wait)
        while reached:
            wait = reached.pop()
            wait.vertex.is_live = True
            for need in wait.needs:
                if job := self._job_vertices.get(need.future):
                    reached += by_job.pop(job, [])
