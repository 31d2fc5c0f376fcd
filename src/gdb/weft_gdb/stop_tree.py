"""Walks the tree of jobs, scopes and waits below an executor."""

from collections.abc import Iterator
from typing import NamedTuple

from . import containers, executors
from .errors import Unreadable, noting
from .objects import Object, layout_of

KIND_MASK = 7  # In `stop_link::state_`.
NODE_KINDS = ("fork", "cancel_scope", "task_scope", "shield", "job")


class Link(NamedTuple):
    depth: int
    kind: str  # A `link_kind`.
    link: Object


def _children(link: Object) -> Iterator[Object]:
    return containers.intrusive_list(link.cast("stop_node")["children_"], "stop_link")


def _below(root: Object, seen: set[int], faults: list[str]) -> Iterator[Link]:
    kinds = layout_of("link_kind").enumerators
    path = [_children(root)]
    while path:
        try:
            link = next(path[-1], None)
            if link is None:
                path.pop()
                continue
            if link.address in seen:
                raise Unreadable(f"the tree of tasks loops at {link.address:#x}")
            seen.add(link.address)
            kind = kinds[link.integer("state_") & KIND_MASK]
        except Unreadable as error:
            faults.append(str(error))
            path.pop()
            continue
        yield Link(len(path) - 1, kind, link)
        if kind in NODE_KINDS:
            path.append(_children(link))


def walk(core: Object, faults: list[str]) -> list[Link]:
    """Everything below the roots of `core` and its strands, parents first."""
    links: list[Link] = []
    seen: set[int] = set()
    for host in executors.with_strands(core, faults):
        with noting(faults):
            for shard in executors.shards(host):
                links += _below(shard["root"], seen, faults)
    return links
