"""Real gdb on a hung program that was built with -O2 -g, and on its core file."""

import os
import re
import tempfile
import unittest

from debugger import HERE, SCRIPT, gdb, hung_program, place, without_folders

PROGRAM = os.environ["PROGRAM"]
NO_CLOCK = "(the clock cannot be read, so times are as of the start of the newest wait)\n"


def setUpModule():
    global FOLDER, CORE, DUMP
    FOLDER = unittest.enterModuleContext(tempfile.TemporaryDirectory())
    CORE = [PROGRAM, f"{FOLDER}/core"]
    with hung_program(PROGRAM) as (process, DUMP):
        gdb(process, f"generate-core-file {CORE[1]}")


def as_gdb_shows(dump):
    """It also escapes what is not UTF-8, and the controls above ASCII."""
    return dump.decode(errors="backslashreplace").replace("\x9b", r"\xc2\x9b")


def without_real_times(dump):
    """Those of the executor 'virtual' must be exact."""
    return [line if "'virtual'" in line else re.sub(r"\d+\.\d{3} s$", "T", line)
            for line in dump.split("\n")]


def select_thread_in(function):
    """A command that selects the thread whose first task is in `function`."""
    return ("python next(each for each in gdb.selected_inferior().threads() if each.switch() or "
            f"'#0  hung::{function} ' in gdb.execute('thread apply %d -s weft bt' % each.num, "
            "to_string=True))")


class Tasks(unittest.TestCase):
    maxDiff = None

    def test_a_core_file_gives_the_programs_own_dump(self):
        tasks, = gdb(CORE, "weft tasks")
        self.assertEqual(without_real_times(tasks),
                         without_real_times(as_gdb_shows(DUMP) + NO_CLOCK))
        self.assertIn(f"\ndeadlock:\n  hung::transfer waits for mutex at {place('transfer')}, in "
                      "job 'deposit' on 'bank'\n", without_folders(tasks))

    def test_so_does_a_hung_process_with_many_queued_jobs(self):
        with hung_program(PROGRAM, queued_jobs=100_002) as (process, dump):
            tasks, = gdb(process, "weft tasks")
        self.assertEqual(without_real_times(tasks), without_real_times(as_gdb_shows(dump)))
        self.assertIn("\n  100000 x job on 'chain', queued\n", tasks)
        waited = [float(re.search(r"on 'bank', for (\S+) s", each)[1])
                  for each in (as_gdb_shows(dump), tasks)]
        self.assertGreater(waited[1], waited[0])

    def test_a_name_stays_text_in_any_locale(self):
        name = r"job 'a\nb\x1b[2J\\\x00\xff\xc2\x9b caf%s %%s {0}' on 'virtual'"
        self.assertIn(name % "é", gdb(CORE, "weft tasks")[0])
        self.assertIn(name % r"\xc3\xa9",
                      gdb(CORE, "set host-charset ASCII", "weft tasks", locale="C")[1])


class Backtrace(unittest.TestCase):
    maxDiff = None

    def expect(self, output, *lines):
        """Each of `lines` but the last is a function and a mark, or just a function that is one."""
        *tasks, end = lines
        named = [each if isinstance(each, tuple) else (each, each) for each in tasks]
        expected = [f"#{number}  hung::{function} at {place(mark)}"
                    for number, (function, mark) in enumerate(named)]
        self.assertEqual(without_folders(output).splitlines(), [*expected, end])

    def chain_in(self, function):
        return gdb(CORE, select_thread_in(function), "weft bt")[1]

    def test_it_goes_on_from_the_stack_to_suspended_awaiters(self):
        outer = ("start_running_tasks::(lambda)", "outer")
        lines = ("innermost", "resumed", "middle", outer, "in job 'report' on 'chain'")
        self.expect(self.chain_in("innermost"), *lines)
        with hung_program(PROGRAM) as (process, _):
            self.expect(gdb(process, select_thread_in("innermost"), "weft bt")[1], *lines)

    def test_it_starts_at_the_selected_frame(self):
        above = ("python while 'call_join::call' not in gdb.selected_frame().name(): "
                 "gdb.selected_frame().older().select()")
        output = gdb(CORE, select_thread_in("innermost"), above, "weft bt 2")[2]
        self.expect(output, "resumed", "middle", "(more follow: give `weft bt` a larger count)")

    def test_it_passes_a_generator_a_switch_a_race_and_an_open_scope(self):
        self.expect(self.chain_in("numbers"), "numbers", "moving", "racing", "scoped",
                    "in job 'traveller' on 'origin'")

    def test_a_stolen_child_finds_its_parent_on_the_other_thread(self):
        end = "in job 'fork' on 'stealing'"
        where = "python print(gdb.selected_thread().num, gdb.selected_frame().level())"
        _, left, owner, _, _, before, right, after = gdb(
            CORE, select_thread_in("left"), "weft bt", where,
            select_thread_in("right"), "up", where, "weft bt", where)
        self.expect(left, "left", "forking", "above_fork", end)
        remark = f", on thread {owner.split()[0]}"
        self.assertEqual(right.count(remark + "\n"), 2)
        self.expect(right.replace(remark, ""), "right", "forking", "above_fork", end)
        self.assertEqual(after, before)

    def test_other_threads_are_in_no_task(self):
        _, main, everyone = gdb(CORE, "thread 1", "weft bt", "thread apply all -s weft bt")
        self.assertRegex(main, "^The selected frame is in no weft task")
        self.assertEqual(everyone.count("#0 "), 4)


class Printers(unittest.TestCase):
    maxDiff = None

    def expect(self, **members):
        outputs = gdb(CORE, *(f"output hung::all->{name}" for name in members))
        self.assertEqual(dict(zip(members, map(without_folders, outputs))), members)

    def test_tasks(self):
        self.expect(task=f"weft::task<int> (not started: hung::answer at {place('answer')})",
                    moved_task="weft::task<int> (empty)")

    def test_futures(self):
        self.expect(
            empty="weft::future<int> (empty)",
            moved="weft::future<int> (empty)",
            promised="weft::future<int> (waiting for its promise)",
            started="weft::future<int> (waiting for job 'slow' on 'values', started)",
            delayed="weft::future<int> (waiting for job on 'values', not started)",
            number="weft::future<int> (ready) = {value = 42}",
            nothing="weft::future<void> (ready)",
            plain="weft::future<hung::point> (ready) = {value = {x = 1, y = 2}}",
            owning="weft::future<hung::owner> (ready) = {value = {number = 7}}",
            taken="weft::future<int> (its result was taken)",
            failed=r"weft::future<int> (failed with hung::disk_error: disk\nfull)",
            odd_failure="weft::future<int> (failed with int)",
            rethrown="weft::future<int> (failed, and its exception was taken)",
            cancelled="weft::future<int> (cancelled)",
            rejected="weft::future<int> (rejected)",
            abandoned="weft::future<int> (abandoned by its promise)",
            reference="weft::future<int&> (ready) = {value = 9}",
            no_shared="weft::shared_future<int> (empty)",
            shared="weft::shared_future<int> (ready) = {value = 42}")

    def test_channels(self):
        self.expect(
            unused="weft::channel<int> (0 values, capacity 4)",
            full="weft::channel<int> (2 values, capacity 2, 1 sender waiting) = {[0] = 1, [1] = 2}",
            rendezvous="weft::channel<int> (0 values, capacity 0, 2 receivers waiting)",
            closed="weft::channel<int> (1 value, capacity 4, closed) = {[0] = 5}",
            points="weft::channel<hung::point> (1 value, capacity 1) = {[0] = {x = 3, y = 4}}")
        values = ", ".join(f"[{index}] = {200 + index}" for index in range(300))
        self.assertEqual(gdb(CORE, "print -elements unlimited -- hung::all->endless")[0],
                         f"$1 = weft::channel<int> (300 values, unbounded) = {{{values}}}\n")

    def test_executors(self):
        counts = "queued = {}, unfinished = {}, completed = {}, failed = {}, rejected = {}".format
        self.expect(
            pool=r"weft::thread_pool ('d\nb', running) = {threads = 1, core_threads = 1, "
                 f"max_threads = 3, queue_capacity = 8, {counts(0, 0, 1, 0, 0)}}}",
            ended="weft::thread_pool ('ended', terminated) = {threads = 0, core_threads = 1, "
                  f"max_threads = 1, {counts(0, 0, 0, 0, 0)}}}",
            loop=f"weft::test_executor ('values', running) = {{{counts(0, 5, 13, 3, 0)}}}",
            strand=f"weft::strand (on 'values', running) = {{{counts(0, 0, 0, 0, 0)}}}")
        self.assertEqual(gdb(CORE, "output *hung::stealing")[0],
                         "weft::work_stealing_pool ('stealing', shut down) = "
                         f"{{threads = 2, {counts(3, 1, 0, 0, 0)}}}")

    def test_what_is_not_constructed_yet_is_unreadable(self):
        members = ("task", "number", "shared", "full", "pool")
        outputs = gdb(CORE, *(f"output *(typeof(&hung::all->{name})) hung::garbage"
                              for name in members))
        for output in outputs:
            self.assertRegex(output, r"^weft::\S+ \(unreadable: no .*\)$")


class Damage(unittest.TestCase):
    def run_with_damage(self, *commands):
        with hung_program(PROGRAM) as (process, _):
            return gdb(process, f"source {HERE}/damage.py", *commands)[1:]

    def test_a_broken_list_is_named_and_hides_no_other(self):
        outputs = self.run_with_damage("python list_that_leads_nowhere()",
                                       "python list_that_loops()")
        for output, fault in zip(outputs, ("no memory at 0x10", "a list loops at 0x")):
            self.assertIn(f"\n(cannot read everything: {fault}", output)
            self.assertIn("2 x job 'alike' on 'virtual'", output)
            self.assertIn("job 'slow' on 'values'", output)
            self.assertIn("\ndeadlock:\n", output)

    def test_no_overwritten_word_stops_a_command(self):
        tasks, values, _, chain = self.run_with_damage(
            "python at_random('weft tasks', 60)", "python at_random('output *hung::all', 100)",
            select_thread_in("numbers"), "python at_random('weft bt', 100)")
        for different_outputs in (tasks, values, chain):
            self.assertGreater(int(different_outputs), 1)


class Messages(unittest.TestCase):
    def test_there_is_no_process(self):
        for output in gdb([PROGRAM], "weft tasks", "weft bt"):
            self.assertRegex(output, r"^There is no process\. .*\n$")

    def test_there_is_no_debug_information(self):
        for output in gdb(["-readnever", *CORE], "weft tasks", "weft bt"):
            self.assertRegex(output, r"^There is no debug information for weft.* with -g.*\n$")

    def test_bad_arguments_are_named(self):
        outputs = gdb(CORE, "weft stacks", "weft tasks all", "weft bt 0", "weft bt -1", "weft bt x")
        self.assertIn('Undefined weft command: "stacks"', outputs[0])
        self.assertIn("takes no argument", outputs[1])
        for output, count in zip(outputs[2:], ("0", "-1", "x")):
            self.assertIn(f'takes a count from 1 to 999999999, not "{count}"', output)

    def test_it_can_be_loaded_twice(self):
        again, printers, tasks = gdb(CORE, f"source {SCRIPT}", "info pretty-printer", "weft tasks")
        self.assertEqual(again, "")
        self.assertEqual(printers.count("  weft\n"), 1)
        self.assertIn("executor 'bank'", tasks)


if __name__ == "__main__":
    unittest.main()
