"""Refuses a co_await that is not a whole statement, an initializer or a returned value.

g++ 12 miscompiles most other places without a warning; see docs/compiler-traps.md. The arguments
are C++ files, or Markdown files whose cpp blocks are checked. A line is excused by the comment
NOLINT(await-position).
"""

import re
import sys
from pathlib import Path

TOKEN = re.compile(
    r"""(?P<ignored> //[^\n]* | /\*.*?\*/ | ^[ ]*\#(?:\\\n|[^\n])* )
      | R"(?P<fence>\w*)\(.*?\)(?P=fence)" | "(?:\\.|[^"\\])*" | \d[\w.']* | '(?:\\.|[^'\\])*'
      | \w+ | :: | -> | && | \|\| | [-+*/%&|^<>=!]= | \S""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
OPENERS, CLOSERS = set("([{"), set(")]}")
ASSIGNMENTS = {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^="}
OPERATORS = {"&&", "||", "?", "+", "-", "/", "%", "|", "^", "==", "!=", "<=", ">="}
# These wrap a whole statement.
WRAPPER = re.compile(r"(static_cast < void >|(EXPECT|ASSERT)_(ANY_|NO_)?THROW) \($")
# What may stand before the statement proper: conditions (emptied by lead_in), labels and so on.
HEAD = re.compile(r"((if|if constexpr|for|while) \( \) |else |do |\[ \] |(case .*?|default) : )*")


def lead_in(tokens, index):
    """The statement's tokens before `index`, with closed brackets emptied."""
    found, depth = [], 0
    for token in reversed(tokens[:index]):
        if depth == 0 and token in {";", "{", "}"}:
            break
        if token in OPENERS and depth > 0:
            depth -= 1
        if depth == 0:
            found.append(token)
        if token in CLOSERS:
            depth += 1
    return found[::-1]


def operand(tokens, index):
    """The tokens outside brackets from `index` on, and the token that ends them."""
    found, depth = [], 0
    for token in tokens[index:]:
        if depth == 0 and (token == ";" or token in CLOSERS):
            return found, token
        if depth == 0:
            found.append(token)
        depth += (token in OPENERS) - (token in CLOSERS)
    return found, ""


def in_parentheses(tokens, index):
    """Whether the innermost open bracket at `index` is a parenthesis, as in for (;;)."""
    depth = 0
    for token in reversed(tokens[:index]):
        depth += (token in CLOSERS) - (token in OPENERS)
        if depth < 0:
            return token == "("
    return False


def is_safe(tokens, index):
    """Whether the co_await at `index` stands in one of the three safe places."""
    rest, end = operand(tokens, index + 1)
    if OPERATORS.intersection(rest):
        return False
    if rest[:1] == ["("] and "?" in operand(tokens, index + 2)[0]:
        return False
    text = "".join(token + " " for token in lead_in(tokens, index))
    before = text[HEAD.match(text).end() :].strip()
    if WRAPPER.match(before):
        return True
    if end != ";" or in_parentheses(tokens, index):
        return False
    words = before.split()
    return before in {"", "co_return", "( )"} or (words[-1] in ASSIGNMENTS and "?" not in words)


def code_of(path):
    """The file's C++, with every line where it was."""
    text = path.read_text(encoding="utf-8")
    if path.suffix != ".md":
        return text
    parts = re.split(r"```cpp(\n.*?)```", text, flags=re.DOTALL)
    return "".join(part if i % 2 else "\n" * part.count("\n") for i, part in enumerate(parts))


def unsafe_lines(code):
    """The numbers of the lines that break the rule.

    >>> def refused(*statements):
    ...     return [bool(list(unsafe_lines("{" + each + "}"))) for each in statements]
    >>> any(refused("co_await a();", "auto&& [x, y] = co_await f(a ? b : c);", "n += co_await *p;",
    ...             "if (a && b) co_return co_await f<int>([] { g(); });", "// if (co_await a)\\n",
    ...             "static_cast<void>(co_await a);", "EXPECT_THROW(co_await a, error);"))
    False
    >>> all(refused("if (co_await a) f();", "while (auto x = co_await a) {}", "f(co_await a);",
    ...             "for (; co_await a;) {}", "co_return a && co_await b;", "x = co_await a || b;",
    ...             "co_await (c ? a() : b());", "T x{co_await a};", "(co_await a).f();"))
    True
    """
    matches = [match for match in TOKEN.finditer(code) if not match["ignored"]]
    tokens = [match[0] for match in matches]
    lines = code.split("\n")
    for index, token in enumerate(tokens):
        if token == "co_await" and tokens[index - 1] != "operator" and not is_safe(tokens, index):
            number = code.count("\n", 0, matches[index].start())
            if "NOLINT(await-position)" not in lines[number]:
                yield number + 1


def main(names):
    places = [f"{name}:{line}" for name in names for line in unsafe_lines(code_of(Path(name)))]
    for place in places:
        print(f"{place}: error: co_await is part of an expression; await into a variable first")
    return 1 if places else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
