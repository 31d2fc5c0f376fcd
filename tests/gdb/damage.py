"""Runs inside gdb. Each function overwrites memory of the program, and then puts it back."""

import contextlib
import random
import re

import gdb
from weft_gdb import executors, memory, stop_tree


@contextlib.contextmanager
def overwritten(address, word):
    program = gdb.selected_inferior()
    original = bytes(program.read_memory(address, 8))
    program.write_memory(address, word.to_bytes(8, "little"))
    try:
        yield
    finally:
        program.write_memory(address, original)


def jobs_of(name):
    core, = (each for each in executors.all_executors() if executors.name_of(each) == name)
    return [each.link for each in stop_tree.walk(core, []) if each.kind == "job"]


def list_that_leads_nowhere():
    with overwritten(jobs_of("virtual")[1]["after"].address, 8):
        gdb.execute("weft tasks")


def list_that_loops():
    jobs = jobs_of("virtual")
    with overwritten(jobs[2]["after"].address, jobs[1].address):
        gdb.execute("weft tasks")


def words_that_are_read(command):
    addresses, read = set(), memory.read

    def noting_read(address, size):
        if size > 1:  # Not the letters of names.
            addresses.add(address - address % 8)
        return read(address, size)

    memory.read = noting_read
    try:
        gdb.execute(command, to_string=True)
    finally:
        memory.read = read
    return sorted(addresses)


def at_random(command, rounds):
    """Prints how many different outputs there were."""
    chance = random.Random(1)
    words = words_that_are_read(command)
    outputs = set()
    for _ in range(rounds):
        garbage = chance.choice([0, 8, 2**64 - 1, chance.getrandbits(64), chance.choice(words),
                                 memory.integer(chance.choice(words))])
        with overwritten(chance.choice(words), garbage):
            output = gdb.execute(command, to_string=True)
        assert "Python Exception" not in output, output  # That of a printer does not get out.
        outputs.add(re.sub(r"\d+\.\d{3} s", "", output))
    print(len(outputs))
