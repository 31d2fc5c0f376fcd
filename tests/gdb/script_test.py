"""Real gdb on a hung program that was built with -O2 -g, and on its core file."""

import os
import re
import tempfile
import unittest

from debugger import HERE, SCRIPT, hung_program, place, session, without_folders

PROGRAM = os.environ["PROGRAM"]
NO_CLOCK = "(the clock cannot be read, so times are as of the start of the newest wait)\n"


def setUpModule():
    """gdb takes a while to read debug information, so the tests share two sessions."""
    global CORE_FILE, DUMP, live, core
    enter = unittest.enterModuleContext
    CORE_FILE = f"{enter(tempfile.TemporaryDirectory())}/core"
    process, DUMP = enter(hung_program(PROGRAM))
    live = enter(session(*process))
    live(f"generate-core-file {CORE_FILE}")
    live(f"source {HERE}/damage.py")
    core = enter(session(PROGRAM, CORE_FILE))


def as_gdb_shows(dump):
    """It also escapes what is not UTF-8, and the controls above ASCII."""
    return dump.decode(errors="backslashreplace").replace("\x9b", r"\xc2\x9b")


def without_real_times(dump):
    """Those of the executor 'virtual' must be exact."""
    return [line if "'virtual'" in line else re.sub(r"\d+\.\d{3} s$", "T", line)
            for line in dump.split("\n")]


def select_thread_in(gdb, function):
    """Returns the number of the thread whose innermost task is in `function`."""
    number = re.search(rf"Thread (\d+) .*\n#0  hung::{function} ",
                       gdb("thread apply all -s weft bt"))[1]
    gdb(f"thread {number}")
    gdb("frame 0")
    return number


class Tasks(unittest.TestCase):
    maxDiff = None

    def test_a_core_file_gives_the_programs_own_dump(self):
        tasks = core("weft tasks")
        self.assertEqual(without_real_times(tasks),
                         without_real_times(as_gdb_shows(DUMP) + NO_CLOCK))
        self.assertIn(f"\ndeadlock:\n  hung::transfer waits for mutex at {place('transfer')}, in "
                      "job 'deposit' on 'bank'\n", without_folders(tasks))

    def test_so_does_a_hung_process(self):
        tasks = live("weft tasks")
        self.assertEqual(without_real_times(tasks), without_real_times(as_gdb_shows(DUMP)))
        waited = [float(re.search(r"on 'bank', for (\S+) s", each)[1])
                  for each in (as_gdb_shows(DUMP), tasks)]
        self.assertGreater(waited[1], waited[0])

    def test_many_queued_jobs_take_one_line(self):
        with hung_program(PROGRAM, queued_jobs=100_002) as (process, _), session(*process) as gdb:
            self.assertIn("\n  100000 x job on 'chain', queued\n", gdb("weft tasks"))

    def test_a_name_stays_text_in_any_character_set(self):
        name = r"job 'a\nb\x1b[2J\\\x00\xff\xc2\x9b caf%s %%s {0}' on 'virtual'"
        self.assertIn(name % "é", core("weft tasks"))
        self.assertIn(name % r"\xc3\xa9", core("with host-charset ASCII -- weft tasks"))


class Backtrace(unittest.TestCase):
    maxDiff = None

    def expect(self, output, *lines):
        """Each of `lines` but the last is a function and a mark, or just a function that is one."""
        *tasks, end = lines
        named = [each if isinstance(each, tuple) else (each, each) for each in tasks]
        expected = [f"#{number}  hung::{function} at {place(mark)}"
                    for number, (function, mark) in enumerate(named)]
        self.assertEqual(without_folders(output).splitlines(), [*expected, end])

    def test_it_goes_on_from_the_stack_to_suspended_awaiters(self):
        outer = ("start_running_tasks::(lambda)", "outer")
        lines = ("innermost", "resumed", "middle", outer, "in job 'report' on 'chain'")
        for gdb in (core, live):
            select_thread_in(gdb, "innermost")
            self.expect(gdb("weft bt"), *lines)

    def test_it_starts_at_the_selected_frame(self):
        select_thread_in(core, "innermost")
        core("frame " + re.search(r"#(\d+) .*call_join::call ", core("bt"))[1])
        self.expect(core("weft bt 2"), "resumed", "middle",
                    "(more follow: give `weft bt` a larger count)")

    def test_it_passes_a_generator_a_switch_a_race_and_an_open_scope(self):
        select_thread_in(core, "numbers")
        self.expect(core("weft bt"), "numbers", "moving", "racing", "scoped",
                    "in job 'traveller' on 'origin'")

    def test_a_stolen_child_finds_its_parent_on_the_other_thread(self):
        end = "in job 'fork' on 'stealing'"
        remark = f", on thread {select_thread_in(core, 'left')}"
        self.expect(core("weft bt"), "left", "forking", "above_fork", end)
        select_thread_in(core, "right")
        core("up")
        selection = core("thread") + core("frame")
        right = core("weft bt")
        self.assertEqual(right.count(remark + "\n"), 2)
        self.expect(right.replace(remark, ""), "right", "forking", "above_fork", end)
        self.assertEqual(core("thread") + core("frame"), selection)

    def test_other_threads_are_in_no_task(self):
        core("thread 1")
        self.assertRegex(core("weft bt"), "^The selected frame is in no weft task")
        self.assertEqual(core("thread apply all -s weft bt").count("#0 "), 4)


class Printers(unittest.TestCase):
    maxDiff = None

    def expect(self, **members):
        outputs = [core(f"output hung::all->{name}") for name in members]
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
        self.assertEqual(core("with print elements unlimited -- output hung::all->endless"),
                         f"weft::channel<int> (300 values, unbounded) = {{{values}}}")

    def test_executors(self):
        counts = "queued = {}, unfinished = {}, completed = {}, failed = {}, rejected = {}".format
        self.expect(
            pool=r"weft::thread_pool ('d\nb', running) = {threads = 1, core_threads = 1, "
                 f"max_threads = 3, queue_capacity = 8, {counts(0, 0, 1, 0, 0)}}}",
            ended="weft::thread_pool ('ended', terminated) = {threads = 0, core_threads = 1, "
                  f"max_threads = 1, {counts(0, 0, 0, 0, 0)}}}",
            loop=f"weft::test_executor ('values', running) = {{{counts(0, 5, 13, 3, 0)}}}",
            strand=f"weft::strand (on 'values', running) = {{{counts(0, 0, 0, 0, 0)}}}")
        self.assertEqual(core("output *hung::stealing"),
                         "weft::work_stealing_pool ('stealing', shut down) = "
                         f"{{threads = 2, {counts(3, 1, 0, 0, 0)}}}")

    def test_what_is_not_constructed_yet_is_unreadable(self):
        for name in ("task", "number", "shared", "full", "pool"):
            self.assertRegex(core(f"output *(typeof(&hung::all->{name})) hung::garbage"),
                             r"^weft::\S+ \(unreadable: no .*\)$")


class Damage(unittest.TestCase):
    def test_a_broken_list_is_named_and_hides_no_other(self):
        for damage, fault in (("list_that_leads_nowhere", "no memory at 0x10"),
                              ("list_that_loops", "a list loops at 0x")):
            output = live(f"python {damage}()")
            self.assertIn(f"\n(cannot read everything: {fault}", output)
            self.assertIn("2 x job 'alike' on 'virtual'", output)
            self.assertIn("job 'slow' on 'values'", output)

    def test_no_overwritten_word_stops_a_command(self):
        select_thread_in(live, "numbers")
        for command in ("weft tasks", "weft bt", "output *hung::all"):
            different_outputs = live(f"python at_random({command!r}, 40)")
            self.assertGreater(int(different_outputs), 1)


class Messages(unittest.TestCase):
    def expect_of_both_commands(self, arguments, message):
        with session(*arguments) as gdb:
            self.assertRegex(gdb("weft tasks"), message)
            self.assertRegex(gdb("weft bt"), message)

    def test_there_is_no_process(self):
        self.expect_of_both_commands([], r"^There is no process\. .*\n$")

    def test_there_is_no_debug_information(self):
        self.expect_of_both_commands(["-readnever", PROGRAM, CORE_FILE],
                                     r"^There is no debug information for weft.* with -g.*\n$")

    def test_bad_arguments_are_named(self):
        self.assertIn('Undefined weft command: "stacks"', core("weft stacks"))
        self.assertIn("takes no argument", core("weft tasks all"))
        for count in ("0", "-1", "x", "1000000000"):
            self.assertIn(f'a count from 1 to 999999999, not "{count}"', core(f"weft bt {count}"))

    def test_it_can_be_loaded_twice(self):
        self.assertEqual(core(f"source {SCRIPT}"), "")
        self.assertEqual(core("info pretty-printer").count("  weft\n"), 1)
        self.assertIn("executor 'bank'", core("weft tasks"))


if __name__ == "__main__":
    unittest.main()
