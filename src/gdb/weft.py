"""Adds `weft tasks`, `weft bt` and printers to gdb, which loads this file with `source`.

See docs/debugging.md. gdb runs it among the user's own Python names, so it leaves none behind.
"""


def _load_weft() -> None:
    import os
    import sys

    saved = sys.path[:], sys.dont_write_bytecode
    sys.path.insert(0, os.path.dirname(os.path.realpath(os.path.expanduser(__file__))))
    sys.dont_write_bytecode = True  # Removing the package would leave those files behind.
    try:
        from weft_gdb import commands, printers
    finally:
        sys.path[:], sys.dont_write_bytecode = saved
    commands.register()
    printers.register()


_load_weft()
del _load_weft
