// How a child process ends: by itself, by a signal, by a cancellation or with its owner.

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <stop_token>

#include "child_support.hpp"
#include "support/descriptor_limit.hpp"

namespace weft::testing::io_tests {
namespace {

constexpr exit_status by_sigterm{.signal = SIGTERM};
constexpr exit_status by_sigkill{.signal = SIGKILL};

// Each writes a byte once it is set up, and then lasts until its input is closed.
command obedient() { return shell("printf r; exec cat").set_grace_period(1h); }
command stubborn() { return shell("trap '' TERM; printf r; exec cat"); }
/// The leader goes at SIGTERM. `member` runs beside it.
command group_with(const std::string& member) {
  return shell("exec 3<&0; sh -c \"$0\" <&3 & wait").add_argument(member).set_process_group(true);
}

task<failure> cancel_wait(process& child) {
  std::stop_source stop;
  const auto request_stop = [&]() -> task<> {
    stop.request_stop();
    co_return;
  };
  co_return co_await failure_when(with_stop_token(child.wait(), stop.get_token()), request_stop());
}

CHILD_TEST(ChildEnd, AnExitStatusIsToldFromASignal) {
  process exits = co_await process::start(shell("exit 137"));
  const exit_status exited = co_await exits.wait();
  EXPECT_EQ(exited, exit_status{.code = 137});
  EXPECT_FALSE(exited.success());
  EXPECT_EQ(exited.to_string(), "exit status 137");

  process dies = co_await process::start(shell("kill -KILL $$"));
  const exit_status died = co_await dies.wait();
  EXPECT_EQ(died, by_sigkill);
  EXPECT_FALSE(died.success());
  EXPECT_EQ(died.to_string(), "signal 9 (Killed)");
}

CHILD_TEST(ChildEnd, ASignalReachesTheChildUntilItIsReaped) {
  process child = co_await process::start(shell("echo $$; exec cat"), {stdio::pipe, stdio::pipe});
  buffered_reader reader(child.output());
  const std::optional<std::string> pid = co_await reader.read_line();
  EXPECT_EQ(pid, std::to_string(child.pid()));
  EXPECT_THROW(child.send_signal(1000), std::system_error);
  child.send_signal(SIGUSR1);
  const auto [first, second] = co_await when_all(child.wait(), child.wait());
  EXPECT_EQ(first, exit_status{.signal = SIGUSR1});
  EXPECT_EQ(second, first);
  child.send_signal(SIGKILL);
  const exit_status third = co_await child.terminate();
  EXPECT_EQ(third, first);
}

CHILD_TEST(ChildEnd, ACancelledWaitTerminatesAndReaps) {
  process child = co_await start_until_ready(obedient());
  const failure failed = co_await cancel_wait(child);
  EXPECT_EQ(failed.kind, failure::cancelled);
  EXPECT_TRUE(has_no_child());
  const exit_status status = co_await child.wait();
  EXPECT_EQ(status, by_sigterm);
}

CHILD_TEST(ChildEnd, AStoppedChildIsContinuedToActOnSigterm) {
  process child = co_await start_until_ready(
      shell("trap 'exit 7' TERM; printf r; kill -STOP $$; read line").set_grace_period(1h));
  siginfo_t found{};
  ::waitid(P_PID, static_cast<id_t>(child.pid()), &found, WSTOPPED | WNOWAIT);
  const exit_status status = co_await child.terminate();
  EXPECT_EQ(status, exit_status{.code = 7});
}

TEST(ChildEnd, SigkillComesWhenTheGracePeriodIsOver) {
  test_executor clock;
  process child = clock.block_on(start_until_ready(stubborn().set_grace_period(5min)));
  future<exit_status> waiting = clock.spawn(child.wait());
  clock.run_until_idle();
  EXPECT_THAT(dump_tasks(clock), HasSubstr("waits for child process"));
  waiting.cancel();
  clock.advance(5min - 1ns);
  sync_wait(child.input().write_all("alive"));
  EXPECT_EQ(sync_wait(read_text(child.output(), 5)), "alive");
  clock.advance(1ns);
  EXPECT_EQ(sync_wait(read_to_end(child.output())), "");
  EXPECT_THROW(clock.block_on(waiting), cancelled_error);
  EXPECT_TRUE(has_no_child());
  EXPECT_EQ(sync_wait(child.wait()), by_sigkill);
}

TEST(ChildEnd, ALackOfDescriptorsDoesNotCutAGroupsGracePeriodShort) {
  test_executor clock;
  process child = clock.block_on(start_until_ready(group_with("trap '' TERM; printf r; exec cat")));
  future<exit_status> ending = clock.spawn(child.terminate());
  {
    const descriptor_limit shortage;
    clock.run_until_idle();
    siginfo_t found{};
    ::waitid(P_PID, static_cast<id_t>(child.pid()), &found, WEXITED | WNOWAIT);
    clock.advance(9s);
  }
  sync_wait(child.input().write_all("alive"));
  EXPECT_EQ(sync_wait(read_text(child.output(), 5)), "alive");
  EXPECT_EQ(clock.block_on(ending), by_sigterm);
}

TEST(ChildEnd, AWaitThatFailsLeavesTheChildRunning) {
  process child = sync_wait(start_until_ready(obedient()));
  {
    work_stealing_pool without_reactor({.threads = 1});
    const descriptor_limit shortage;
    EXPECT_THROW(without_reactor.spawn(child.wait()).get(), std::system_error);
  }
  sync_wait(child.input().close());
  EXPECT_EQ(sync_wait(child.wait()), exit_status{.code = 0});
}

TEST(ChildEnd, AChildThatADebuggerHoldsBlocksNoThread) {
  process child = sync_wait(start_until_ready(obedient()));
  constexpr const char* seize = R"(
import ctypes, sys
print(ctypes.CDLL(None).ptrace(0x4206, int(sys.argv[1]), None, None), flush=True)
sys.stdin.read())";
  process debugger = sync_wait(process::start({"python3", "-c", seize, std::to_string(child.pid())},
                                              {.input = stdio::pipe, .output = stdio::pipe}));
  const bool is_traced = sync_wait(read_text(debugger.output(), 1)) == "0";
  auto ended = descriptor::adopt(static_cast<int>(::syscall(SYS_pidfd_open, child.pid(), 0)));
  child.send_signal(SIGKILL);
  sync_wait(ended.wait_readable());

  test_executor clock;
  future<exit_status> waiting = clock.spawn(child.wait());
  clock.advance(1s);
  EXPECT_EQ(waiting.is_ready(), !is_traced);
  sync_wait(debugger.terminate());
  EXPECT_EQ(clock.block_on(waiting), by_sigkill);
  if (!is_traced) GTEST_SKIP() << "ptrace is forbidden here";
}

TEST(ChildEnd, ShutdownNowDoesNotCutTheGracePeriodShort) {
  process child = sync_wait(start_until_ready(
      shell("trap 'printf t; read line; exit 7' TERM; printf r; kill -STOP $$; read line")
          .set_grace_period(1h)));
  siginfo_t found{};
  ::waitid(P_PID, static_cast<id_t>(child.pid()), &found, WSTOPPED | WNOWAIT);
  work_stealing_pool pool({.threads = 2});
  future<exit_status> ending = pool.spawn(child.terminate());
  EXPECT_EQ(sync_wait(read_text(child.output(), 1)), "t");
  pool.shutdown_now();
  sync_wait(child.input().close());
  EXPECT_EQ(ending.get(), exit_status{.code = 7});
}

TEST(ChildEnd, AnExecutorsDestructorEndsAndReapsItsChildren) {
  process child = sync_wait(start_until_ready(stubborn().set_grace_period(1ms)));
  {
    thread_pool pool({.core_threads = 1});
    pool.spawn(child.wait());
    pool.submit([] {}).get();  // So the wait has begun.
  }
  EXPECT_TRUE(has_no_child());
  EXPECT_EQ(sync_wait(child.wait()), by_sigkill);
}

CHILD_TEST(ChildEnd, WithoutAGroupOnlyTheChildIsSignalled) {
  process child =
      co_await start_until_ready(group_with("printf r; exec cat").set_process_group(false));
  co_await child.terminate();
  co_await write_and_close(child.input(), "alive");
  const std::string echoed = co_await read_to_end(child.output());
  EXPECT_EQ(echoed, "alive");
}

CHILD_TEST(ChildEnd, AGroupEndsWithoutWaitingOutItsGracePeriod) {
  process child = co_await start_until_ready(group_with("printf r; exec cat").set_grace_period(1h));
  EXPECT_EQ(::getpgid(child.pid()), child.pid());
  const exit_status status = co_await child.terminate();
  EXPECT_EQ(status, by_sigterm);
  const std::string rest = co_await read_to_end(child.output());
  EXPECT_EQ(rest, "");
}

TEST(ChildEnd, AMemberThatOutlastsItsLeaderGetsTheGracePeriodAndThenSigkill) {
  test_executor clock;
  process child = clock.block_on(start_until_ready(group_with("trap '' TERM; printf r; exec cat")));
  future<exit_status> waiting = clock.spawn(child.wait());  // It must not reap the leader early.
  future<exit_status> ending = clock.spawn(child.terminate());
  clock.run_until_idle();
  siginfo_t found{};
  ::waitid(P_PID, static_cast<id_t>(child.pid()), &found, WEXITED | WNOWAIT);
  clock.advance(10s - 1ns);
  sync_wait(child.input().write_all("alive"));
  EXPECT_EQ(sync_wait(read_text(child.output(), 5)), "alive");
  clock.advance(1ns);
  EXPECT_EQ(sync_wait(read_to_end(child.output())), "");
  EXPECT_EQ(clock.block_on(ending), by_sigterm);
  EXPECT_EQ(clock.block_on(waiting), by_sigterm);
}

CHILD_TEST(ChildEnd, AChildThatOtherCodeHasReapedIsAnError) {
  process child = co_await process::start(command("true").set_process_group(true));
  EXPECT_EQ(::waitpid(child.pid(), nullptr, 0), child.pid());
  const failure waited = co_await failure_of(child.wait());
  EXPECT_EQ(waited.code, std::errc::no_child_process);
  EXPECT_THAT(waited.what, HasSubstr("wait for true (other code has reaped it"));
  const failure terminated = co_await failure_of(child.terminate());
  EXPECT_EQ(terminated.code, std::errc::no_child_process);
}

CHILD_TEST(ChildEnd, ATaskKeepsTheChildAfterItsProcessIsGone) {
  process child = co_await start_until_ready(obedient());
  task<exit_status> waiting = child.wait();
  child = process();  // This closes its input.
  const exit_status status = co_await waiting;
  EXPECT_TRUE(status.success());
}

TEST(ChildEnd, AnAbandonedChildIsKilledAndReapedInTheBackground) {
  for (int i = 0; i < 10; ++i) {
    process child = sync_wait(start_until_ready(group_with("trap '' TERM; printf r; exec cat")));
    const descriptor input = std::move(child.input());
    descriptor output = std::move(child.output());
    child = process();
    EXPECT_EQ(sync_wait(read_to_end(output)), "");
  }
  detail::blocking_pool()->shutdown();
  EXPECT_TRUE(detail::blocking_pool()->await_termination(1h));
  detail::release_blocking_pool();
  EXPECT_TRUE(has_no_child());
}

}  // namespace
}  // namespace weft::testing::io_tests
