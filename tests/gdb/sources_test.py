"""What the script repeats of the C++ sources, and no hung program can show in full."""

import ast
import re
import unittest

from debugger import ROOT, session

STRING = r'"(?:[^"\\]|\\.)*"'


def evaluate(module, expression):
    with session() as gdb:
        output = gdb(f"python from weft_gdb.{module} import *; print(repr({expression}))")
    return ast.literal_eval(output)


class Sources(unittest.TestCase):
    def test_every_kind_of_wait_is_known(self):
        sources = "".join(path.read_text() for folder in ("coro", "include", "io", "src")
                          for path in (ROOT / folder).rglob("*.[ch]pp"))
        overrides = re.findall(r"waits_for\(\) const noexcept (?:override|final)"
                               rf"(?: {{\s*return ({STRING});)?", sources)
        subjects = evaluate("waits", "[each if isinstance(each, str) else '' "
                                     "for each in SUBJECTS.values()]")
        self.assertCountEqual(subjects, [each.strip('"') for each in overrides])

    def test_function_names_are_shortened_as_in_the_dump(self):
        tests = next((ROOT / "tests").rglob("function_name_test.cpp")).read_text()
        calls = re.findall(rf"expect_name\(({STRING}),\s*({STRING}),\s*({STRING})\)", tests)
        cases = [[ast.literal_eval(each) for each in call] for call in calls]
        self.assertGreater(len(cases), 10)
        names = evaluate("function_name",
                         f"[list(map(short_function_name, each[1:])) for each in {cases!r}]")
        self.assertEqual(names, [[name, name] for name, _, _ in cases])


if __name__ == "__main__":
    unittest.main()
