"""A directed graph of what needs what, and the questions that find a deadlock in it.

Nothing here recurses, since a chain of tasks may have any length.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(eq=False, slots=True)
class Vertex:
    needs: list["Vertex"] = field(default_factory=list, repr=False)
    needs_all: bool = False  # Otherwise it may go on once any of them may.
    is_live: bool = False  # It may go on, whatever it needs.


def reachable_from(starts: Iterable[Vertex]) -> set[Vertex]:
    reached, pending = set(), list(starts)
    while pending:
        if (vertex := pending.pop()) not in reached:
            reached.add(vertex)
            pending += vertex.needs
    return reached


def stuck(vertices: set[Vertex]) -> set[Vertex]:
    """Those that can never go on. `vertices` holds all that they need."""
    needed_by = defaultdict(list)
    missing = {}
    for vertex in vertices:
        for needed in vertex.needs:
            needed_by[needed].append(vertex)
        missing[vertex] = 0 if vertex.is_live else len(vertex.needs) if vertex.needs_all else 1
    live = [vertex for vertex in vertices if not missing[vertex]]
    while live:
        for other in needed_by[live.pop()]:
            missing[other] -= 1
            if missing[other] == 0:
                live.append(other)
    return {vertex for vertex in vertices if missing[vertex] > 0}


def cycles(within: set[Vertex]) -> list[list[Vertex]]:
    """The strongly connected components with more than one vertex, by Tarjan's algorithm."""
    found = []
    unassigned = set(within)
    unfinished: list[Vertex] = []  # Visited, and in no component yet.
    place: dict[Vertex, int] = {}  # In `unfinished`.
    lowest: dict[Vertex, int] = {}  # The lowest place that each reaches.
    path = []

    def enter(vertex: Vertex) -> None:
        place[vertex] = lowest[vertex] = len(unfinished)
        unfinished.append(vertex)
        path.append((vertex, iter(vertex.needs)))

    def leave() -> None:
        vertex, _ = path.pop()
        if lowest[vertex] < place[vertex]:
            lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[vertex])
            return
        component = unfinished[place[vertex]:]
        del unfinished[place[vertex]:]
        unassigned.difference_update(component)
        if len(component) > 1:
            found.append(component)

    for root in within:
        if root in unassigned:
            enter(root)
        while path:
            vertex, needs = path[-1]
            needed = next((each for each in needs if each in unassigned), None)
            if needed is None:
                leave()
            elif needed in place:
                lowest[vertex] = min(lowest[vertex], place[needed])
            else:
                enter(needed)
    return found
