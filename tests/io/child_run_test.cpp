// `process::run`, and many children at once.

#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <numeric>
#include <stop_token>
#include <vector>

#include <weft/detail/signal_mask.hpp>

#include "child_support.hpp"
#include "support/captured.hpp"
#include "support/process.hpp"
#include "support/thread_sanitizer.hpp"

namespace weft::testing::io_tests {
namespace {

constexpr std::size_t more_than_a_pipe_holds = std::size_t{1} << 20U;

/// A FIFO in a script's directory, on which that can say how far it is.
class script_progress {
 public:
  script_progress() {
    ::mkfifo((folder_ / "progress").c_str(), 0600);
    fifo_ = descriptor::adopt(::open((folder_ / "progress").c_str(), O_RDWR));
  }

  command script(std::string text) const {
    return shell(std::move(text)).set_directory(folder_ / ".").set_grace_period(1h);
  }
  task<std::string> read(std::size_t size) { return read_text(fifo_, size); }

  /// Runs `program`, and cancels that at its first byte of progress.
  task<failure> run_and_cancel(command program, process_run_options options = {}) {
    std::stop_source stop;
    const auto cancel = [&]() -> task<> {
      co_await read(1);
      stop.request_stop();
    };
    co_return co_await failure_when(
        with_stop_token(process::run(std::move(program), options), stop.get_token()), cancel());
  }

 private:
  scratch_folder folder_;
  descriptor fifo_;
};

CHILD_TEST(ChildRun, BothOutputsAndTheStatusAreReturned) {
  const process_result result = co_await process::run(shell("cat; echo a; echo b >&2; exit 3"));
  EXPECT_EQ(result.output, "a\n");
  EXPECT_EQ(result.error, "b\n");
  EXPECT_EQ(result.status, exit_status{.code = 3});
}

CHILD_TEST(ChildRun, NoFullPipeHoldsUpAnother) {
  const std::string input = pattern(more_than_a_pipe_holds);
  const process_result result =
      co_await process::run(shell("head -c 500000 /dev/zero >&2; cat"), {.input = input});
  EXPECT_TRUE(result.output == input);
  EXPECT_EQ(result.error.size(), 500'000U);
}

CHILD_TEST(ChildRun, TheChildNeedNotReadItsInput) {
  const std::string input(more_than_a_pipe_holds, 'x');
  const process_result result = co_await process::run({"head", "-c", "2"}, {.input = input});
  EXPECT_EQ(result.output, "xx");
  EXPECT_TRUE(result.status.success());
}

CHILD_TEST(ChildRun, AGrandchildThatHoldsOnlyTheInputIsNotWaitedFor) {
  const std::string input(more_than_a_pipe_holds, 'x');
  const process_result result = co_await process::run(
      shell("exec 3<&0; sleep 600 <&3 >/dev/null 2>&1 & echo $!"), {.input = input});
  EXPECT_EQ(::kill(std::stoi(result.output), SIGKILL), 0);
}

CHILD_TEST(ChildRun, TheOutputOfAGrandchildIsWaitedFor) {
  // `cat` ends only once the shell has gone, and so closed the pipe.
  const std::string seen =
      co_await output_of({"bash", "-c", "exec 3> >(cat >/dev/null; echo late); echo early"});
  EXPECT_EQ(seen, "early\nlate\n");
}

CHILD_TEST(ChildRun, OutputMayReachItsLimitButNotPassIt) {
  const process_result full =
      co_await process::run(shell("printf 1234; printf 1234 >&2"), {.max_output = 4});
  EXPECT_EQ(full.output + full.error, "12341234");

  const failure error =
      co_await failure_of(process::run(shell("printf 12345 >&2"), {.max_output = 4}));
  EXPECT_EQ(error.code, errc::limit_exceeded);
  EXPECT_THAT(error.what, HasSubstr("the standard error of sh (max_output is 4 bytes)"));

  const failure endless = co_await failure_of(process::run({"yes"}, {.max_output = 100'000}));
  EXPECT_EQ(endless.code, errc::limit_exceeded);
  EXPECT_THAT(endless.what, HasSubstr("the standard output of yes"));
}

CHILD_TEST(ChildRun, ACancelledChildCanWriteAsItCleansUp) {
  script_progress progress;
  const captured_log log;
  const std::string input(more_than_a_pipe_holds, 'x');
  const failure failed = co_await progress.run_and_cancel(
      progress.script("trap 'head -c 500000 /dev/zero; printf $? >progress; exit' TERM;"
                      "printf r >progress; while :; do :; done"),
      {.input = input});
  EXPECT_EQ(failed.kind, failure::cancelled);
  const std::string status_of_head = co_await progress.read(1);
  EXPECT_EQ(status_of_head, "0");
  EXPECT_THAT(log.lines(), ::testing::Not(::testing::Contains(HasSubstr("cancelled after"))));
}

CHILD_TEST(ChildRun, ACancellationReachesTheGroupOfAChildThatHasExited) {
  script_progress progress;
  const command program = progress
                              .script(
                                  "(trap 'printf t >progress; exit' TERM; printf r >progress; "
                                  "while :; do :; done) &")
                              .set_process_group(true);
  const failure failed = co_await progress.run_and_cancel(program);
  EXPECT_EQ(failed.kind, failure::cancelled);
  const std::string last = co_await progress.read(1);
  EXPECT_EQ(last, "t");
}

task<> run_one_of_many(int number) {
  if (number % 4 == 0) {
    const command endless = command("sleep", "600").set_process_group(number % 8 == 0);
    const failure failed =
        co_await failure_of(with_timeout(process::run(endless), std::chrono::microseconds(number)));
    EXPECT_EQ(failed.kind, failure::timeout) << failed.what;
    co_return;
  }
  const std::string seen = co_await output_of({"cat", "/proc/self/status"});
  EXPECT_THAT(seen, HasSubstr("SigBlk:\t0000000000000000\n"));
}

TEST(ChildRun, AThousandChildrenFromSeveralWorkersLeaveNothingBehind) {
  std::vector<int> numbers(thinned(1000));
  std::iota(numbers.begin(), numbers.end(), 0);
  const int before = descriptor_count();
  {
    work_stealing_pool pool(
        {.threads = 4,
         .thread_factory = thread_options{.on_start = &detail::block_signals_on_this_thread}});
    pool.spawn(for_each(numbers, 100, run_one_of_many)).get();
  }
  EXPECT_TRUE(has_no_child());
  EXPECT_EQ(descriptor_count(), before);
}

}  // namespace
}  // namespace weft::testing::io_tests
