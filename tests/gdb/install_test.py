"""The script loads from an installation that was moved, and leaves no file there."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from debugger import session


class Installation(unittest.TestCase):
    def test_one_line_loads_it(self):
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(["cmake", "--install", os.environ["BUILD"], "--prefix", f"{folder}/a"],
                           stdout=subprocess.DEVNULL, check=True)
            prefix = Path(folder, "a").rename(Path(folder, "moved prefix"))
            files = sorted(prefix.rglob("*"))
            with session(script=prefix / "share/weft/gdb/weft.py") as gdb:
                commands, printers = gdb("help weft"), gdb("info pretty-printer")
            self.assertIn("weft tasks -- ", commands)
            self.assertIn("weft bt -- ", commands)
            self.assertIn("  weft\n", printers)
            self.assertEqual(sorted(prefix.rglob("*")), files)


if __name__ == "__main__":
    unittest.main()
