"""Refuses an include that points against the order of the layers; see docs/architecture.md.

The argument is the root of the checkout. Each folder of src/ is a layer, together with the headers
under include/weft/ that it implements. coro/ lies below them all and io/ above, which the include
paths of their targets already enforce.
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Lowest first. A layer may include itself and the rows above it in this list, but no other layer of
# its own row. Each name is followed by its headers under include/weft/.
ROWS: list[dict[str, str]] = [
    {"platform": "cpus thread_factory detail/signal_mask detail/unique_fd"},
    {"log": "log_pattern logging"},
    {"timers": ""},
    {"runtime": "detail/poller"},
    {"jobs": "future job job_options promise detail/executor_switch detail/future_state "
             "detail/job_state detail/timed_job detail/typed_jobs "
             "as_completed from_callback shared_future detail/completion_list"},
    {"executor": "executor stats detail/guest_loop"},
    {"introspection": "dump"},
    {"tracing": "trace"},
    {"run_loop": "run_loop sync_wait test_executor"},
    {"work_stealing": "work_stealing_pool", "thread_pool": "queue rejection thread_pool",
     "strand": "strand detail/handler_queue"},
    {"presets": "executors run_blocking weft"},
    {"asio": "", "prometheus": "", "tls": ""},
]
HEIGHT = {layer: height for height, row in enumerate(ROWS) for layer in row}
LAYER_OF_HEADER = {
    Path(f"include/weft/{header}.hpp"): layer
    for row in ROWS for layer, headers in row.items() for header in headers.split()
}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def layer_of(path: Path) -> str | None:
    """The layer of a file, given relative to the root."""
    if path.parts[0] == "src":
        return path.parts[1] if path.parts[1] in HEIGHT else None
    return LAYER_OF_HEADER.get(path)


def resolve(root: Path, includer: Path, name: str) -> Path | None:
    """The file that an include names, if it is under src/ or include/."""
    parts = sorted(folder.relative_to(root) for folder in root.glob("src/*/include"))
    for folder in [includer.parent, Path("src"), Path("include"), *parts]:
        path = Path(os.path.normpath(folder / name))
        if (root / path).is_file():
            return path
    return None


def faults_in(root: Path, path: Path) -> Iterator[str]:
    layer = layer_of(path)
    if layer is None:
        yield f"{path}:1: error: this file is in no layer. Add it to ROWS in .ci/check_layers.py"
        return
    for number, line in enumerate((root / path).read_text(encoding="utf-8").splitlines(), 1):
        match = INCLUDE.match(line)
        target = resolve(root, path, match[1]) if match else None
        other = layer_of(target) if target else None
        if other not in (None, layer) and HEIGHT[other] >= HEIGHT[layer]:
            yield f"{path}:{number}: error: {layer} includes {target}, but {other} is not below it"


def main(root: Path) -> int:
    files = [path for folder in ("include", "src") for path in (root / folder).rglob("*.[ch]pp")]
    faults = [fault for path in sorted(files) for fault in faults_in(root, path.relative_to(root))]
    if not files:
        faults.append(f"{root}: error: there are no sources under include/ or src/")
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
