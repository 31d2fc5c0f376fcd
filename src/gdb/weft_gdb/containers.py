"""weft's lists, and the containers of libstdc++.

Those are read by their binary interface, which is fixed: clang leaves their debug information out.
No walk takes more than `MOST_ELEMENTS` steps. One that cannot go on raises `Unreadable`.
"""

from collections.abc import Iterator

from . import memory
from .errors import NoDebugInfo, Unreadable
from .memory import WORD
from .objects import DETAIL, Layout, Object, layout_of

MOST_ELEMENTS = 5_000_000


def chain(first: int, link: int, end: int = 0) -> Iterator[int]:
    """Follows the pointer at the offset `link` of each element, until that is `end`."""
    seen: set[int] = set()
    address = first
    while True:
        if address in seen:
            raise Unreadable(f"a list loops at {address:#x}")
        if len(seen) == MOST_ELEMENTS:
            raise Unreadable(f"a list is longer than {MOST_ELEMENTS}")
        seen.add(address)
        following = memory.integer(address + link)
        yield address
        if following == end:
            return
        address = following


def intrusive_list(head: Object, element: str, tag: str = "") -> Iterator[Object]:
    first = memory.integer(head.address)
    if not first:
        return
    layout = layout_of(element)
    hook = f"list_hook<{DETAIL}{tag or element}>"
    offset = layout.offset_of_base(hook)
    if offset is None:
        raise NoDebugInfo(f"{hook} as a base of {element}")
    for address in chain(first, layout_of(hook).member("after")[0], end=first):
        yield Object(address - offset, layout)


def work_list(holder: Object) -> Iterator[int]:
    if first := holder.word("head_"):
        yield from chain(first, layout_of("work").member("next")[0])


def array(holder: Object) -> Iterator[Object]:
    element = Layout(holder["_M_elems"].layout.type.target())
    for offset in range(0, holder.layout.size, element.size):
        yield Object(holder.address + offset, element)


def map_values(holder: Object, value: Layout) -> Iterator[Object]:
    """Of a map whose keys fit a word, in any order."""
    # A node is its colour, parent, left and right, and the pair. The header's parent is the root.
    pending, seen = [memory.integer(holder.address + 2 * WORD)], set()
    while pending:
        if not (node := pending.pop()):
            continue
        if node in seen or len(seen) == MOST_ELEMENTS:
            raise Unreadable(f"a map loops at {node:#x}")
        seen.add(node)
        pending += [memory.integer(node + 2 * WORD), memory.integer(node + 3 * WORD)]
        yield Object(node + 5 * WORD, value)


def _addresses(begin: int, end: int, size: int) -> range:
    if not 0 <= end - begin <= MOST_ELEMENTS * size or (end - begin) % size:
        raise Unreadable(f"no array lies from {begin:#x} to {end:#x}")
    return range(begin, end, size)


def vector(holder: Object, element_size: int) -> range:
    """The addresses of the elements."""
    begin, end = memory.integer(holder.address), memory.integer(holder.address + WORD)
    return _addresses(begin, end, element_size)


def span_of_pointers(holder: Object) -> list[int]:
    begin, count = memory.integer(holder.address), memory.integer(holder.address + WORD)
    return [memory.integer(each) for each in _addresses(begin, begin + count * WORD, WORD)]


def string(holder: Object) -> str:
    return memory.text(memory.integer(holder.address), memory.integer(holder.address + WORD))


class Deque:
    """The addresses of the elements of a `std::deque`."""

    BLOCK_SIZE = 512

    def __init__(self, holder: Object, element_size: int) -> None:
        # After the map and its size come two iterators: element, block's begin, block's end, node.
        (first, first_block, _, self._node, last, last_block, _, last_node) = (
            memory.integer(holder.address + i * WORD) for i in range(2, 10))
        self._element_size = element_size
        self._per_block = max(1, self.BLOCK_SIZE // element_size)
        self._skipped = len(_addresses(first_block, first, element_size))
        blocks = len(_addresses(self._node, last_node, WORD))
        in_last = len(_addresses(last_block, last, element_size))
        self.size = blocks * self._per_block + in_last - self._skipped
        if self.size < 0 or not self._node or max(self._skipped, in_last) >= self._per_block:
            raise Unreadable(f"no deque lies at {holder.address:#x}")

    def __iter__(self) -> Iterator[int]:
        for index in range(self._skipped, self._skipped + self.size):
            block, place = divmod(index, self._per_block)
            yield memory.integer(self._node + block * WORD) + place * self._element_size
