"""Shows that check_layers.py fails, on small trees that each break one rule."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOUND_TREE = {
    "include/weft/executor.hpp": "#include <weft/future.hpp>\n#include <weft/coro/task.hpp>\n",
    "include/weft/future.hpp": "#include <vector>\n",
    "src/jobs/job_host.hpp": '#include "runtime/driver.hpp"\n',
    "src/prometheus/include/weft/prometheus.hpp": "#include <weft/executor.hpp>\n",
    "src/runtime/driver.hpp": '// Not an #include "jobs/job_host.hpp".\n',
    "src/thread_pool/pool_core.hpp": '#include "jobs/job_host.hpp"\n',
}


def check(files: dict[str, str]) -> tuple[int, str]:
    with tempfile.TemporaryDirectory() as root:
        for name, text in files.items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_text(text, encoding="utf-8")
        command = [sys.executable, Path(__file__).with_name("check_layers.py"), root]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
        return done.returncode, done.stdout + done.stderr


class CheckLayers(unittest.TestCase):
    def expect_refusal(self, name: str, text: str, message: str) -> None:
        status, output = check(SOUND_TREE | {name: text})
        self.assertEqual(status, 1)
        self.assertRegex(output, rf"\A{name}:{len(text.splitlines())}: error: .*{message}.*\n\Z")

    def test_accepts_includes_that_point_down(self) -> None:
        self.assertEqual(check(SOUND_TREE), (0, ""))

    def test_refuses_an_include_that_points_up(self) -> None:
        self.expect_refusal("src/runtime/a.cpp", '\n#include "jobs/job_host.hpp"', "jobs is not below")

    def test_refuses_it_by_a_relative_path(self) -> None:
        self.expect_refusal("src/log/a.cpp", '#include "../jobs/job_host.hpp"', "jobs is not below")

    def test_refuses_it_through_a_public_header(self) -> None:
        self.expect_refusal("src/log/a.cpp", "#include <weft/executor.hpp>", "executor is not below")

    def test_refuses_it_in_a_public_header(self) -> None:
        self.expect_refusal("include/weft/job.hpp", "#include <weft/executor.hpp>", "is not below")

    def test_refuses_an_include_of_an_optional_part(self) -> None:
        self.expect_refusal("src/presets/a.cpp", "#include <weft/prometheus.hpp>", "is not below")

    def test_refuses_an_include_within_a_row(self) -> None:
        self.expect_refusal(
            "src/work_stealing/a.cpp", '#include "thread_pool/pool_core.hpp"', "is not below")

    def test_refuses_a_file_that_is_in_no_layer(self) -> None:
        self.expect_refusal("src/misc/a.cpp", "\n", "in no layer")
        self.expect_refusal("include/weft/misc.hpp", "\n", "in no layer")

    def test_refuses_a_tree_without_sources(self) -> None:
        self.assertEqual(check({})[0], 1)


if __name__ == "__main__":
    unittest.main()
