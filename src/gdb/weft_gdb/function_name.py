"""Shortens a function's signature to its qualified name, as the task dump does."""

import functools
import re

BRACKETS = {"(": ")", "<": ">", "{": "}"}
OPERATOR = re.compile(r"""operator[ !"%&(*+,\-/<=>\[^|~][^(]*""")
# The last two are how symbols spell a lambda, with g++ and with clang.
LAMBDA = re.compile(r"<lambda\(|\(anonymous class\)|\(lambda|\{lambda[(<]|\$_\d")
QUALIFIERS = re.compile(r"[^:\[]*")
ABI_TAG = re.compile(r"\[abi:\w+\]")


def _group_length(text: str) -> int:
    """Only its own kind of bracket counts, since a parameter list may hold `operator<`."""
    nesting = 0
    for index, each in enumerate(text):
        nesting += (each == text[0]) - (each == BRACKETS[text[0]])
        if nesting == 0:
            return index + 1
    return len(text)


@functools.lru_cache(maxsize=4096)
def short_function_name(signature: str) -> str:
    name, rest = "", ABI_TAG.sub("", signature)
    while rest and rest[0] != "[":
        starts_part = not name or name.endswith("::")
        used = 1
        if starts_part and (operator := OPERATOR.match(rest)):
            name += operator[0]
            used = operator.end()
        elif starts_part and LAMBDA.match(rest):
            return name + "(lambda)"
        elif rest[0] in BRACKETS:
            used = _group_length(rest)
            if rest[0] == "(":
                used = QUALIFIERS.match(rest, used).end()
        elif rest.startswith("::"):
            name += "" if starts_part else "::"
            used = 2
        else:
            name = "" if rest[0] == " " else name + rest[0]  # A space ends the return type.
        rest = rest[used:]
    return name
