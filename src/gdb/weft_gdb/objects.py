"""C++ objects as addresses with a layout. That is many times quicker than `gdb.Value`."""

from __future__ import annotations

import functools

import gdb

from . import caches, memory
from .errors import NoDebugInfo

DETAIL = "weft::detail::"


class Layout:
    """Where the members and the bases of a type lie, inherited ones included."""

    def __init__(self, described: gdb.Type) -> None:
        self.type = described.strip_typedefs()
        self.size: int = self.type.sizeof
        self.name = (self.type.tag or "").removeprefix(DETAIL)

    @functools.cached_property
    def _parts(self) -> tuple[dict[str, tuple[int, Layout]], dict[str, int]]:
        members: dict[str, tuple[int, Layout]] = {}
        bases = {self.name: 0}
        # A compiler may describe a class in one file only, and merely declare it in the others.
        fields = self.type.fields() or gdb_type(self.type.tag).fields()
        for field in fields:
            if getattr(field, "bitpos", None) is None:  # A static member.
                continue
            offset, part = field.bitpos // 8, Layout(field.type)
            if field.name and not field.is_base_class:
                members[field.name] = offset, part
                continue
            try:
                inner_members, inner_bases = part._parts
            except NoDebugInfo:
                inner_members, inner_bases = {}, {part.name: 0}
            for name, (inner, layout) in inner_members.items():
                members.setdefault(name, (offset + inner, layout))
            for name, inner in inner_bases.items():
                bases.setdefault(name, offset + inner)
        return members, bases

    def member(self, name: str) -> tuple[int, Layout]:
        try:
            return self._parts[0][name]
        except KeyError:
            raise NoDebugInfo(f"{self.type}::{name}") from None

    def offset_of_base(self, name: str) -> int | None:
        return self._parts[1].get(name)

    @functools.cached_property
    def enumerators(self) -> dict[int, str]:
        return {each.enumval: each.name.rpartition("::")[2] for each in self.type.fields()}


@caches.per_program
def _find_type(name: str) -> gdb.Type | None:
    try:
        found = gdb.lookup_type(name).strip_typedefs()
    except gdb.error:
        return None
    return found if found.sizeof else None


def gdb_type(name: str | None) -> gdb.Type:
    found = _find_type(name) if name else None
    if found is None:
        raise NoDebugInfo(name)
    return found


@caches.per_program
def layout_of(name: str) -> Layout:
    """A `name` that does not begin with `weft::` is one in `weft::detail`."""
    return Layout(gdb_type(name if name.startswith("weft::") else DETAIL + name))


class Object:
    __slots__ = ("address", "layout")

    def __init__(self, address: int, layout: Layout | str) -> None:
        self.address = address
        self.layout = layout_of(layout) if isinstance(layout, str) else layout

    def __getitem__(self, name: str) -> Object:
        offset, layout = self.layout.member(name)
        return Object(self.address + offset, layout)

    def integer(self, name: str) -> int:
        """A member that is, or only wraps, a signed number, as an atomic or a duration does."""
        offset, layout = self.layout.member(name)
        return memory.integer(self.address + offset, layout.size, signed=True)

    def word(self, name: str) -> int:
        """The first word of a member. That is the pointer in an atomic or a smart pointer."""
        return memory.integer(self.address + self.layout.member(name)[0])

    def enumerator(self, name: str) -> str:
        return self.layout.member(name)[1].enumerators.get(self.integer(name), "invalid")

    def follow(self, name: str, target: str) -> Object:
        """What a member points to. If that is null, reading it fails."""
        return Object(self.word(name), target)

    def follow_if_set(self, name: str, target: str) -> Object | None:
        address = self.word(name)
        return Object(address, target) if address else None

    def cast(self, name: str) -> Object:
        """`static_cast`, up or down."""
        target = layout_of(name)
        if (offset := self.layout.offset_of_base(target.name)) is not None:
            return Object(self.address + offset, target)
        if (offset := target.offset_of_base(self.layout.name)) is not None:
            return Object(self.address - offset, target)
        raise NoDebugInfo(f"{self.layout.type} as a base of {target.type}")
