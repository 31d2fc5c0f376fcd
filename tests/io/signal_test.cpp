#include <unistd.h>

#include <csignal>
#include <optional>

#include "io_support.hpp"

namespace weft::testing::io_tests::signals {
namespace {

TEST(SignalSet, WorksWithPoolsMadeBeforeAndAfterIt) {
  work_stealing_pool before({.threads = 2});
  signal_set set{SIGUSR1};
  thread_pool after({.core_threads = 1});
  for (executor* const pool : std::initializer_list<executor*>{&before, &after}) {
    future<int> caught = pool->spawn(set.wait());
    ::kill(::getpid(), SIGUSR1);
    EXPECT_EQ(caught.get(), SIGUSR1);
  }
}

IO_TEST(SignalSet, KeepsSignalsThatComeBetweenWaitsInOrder) {
  signal_set set{SIGUSR1, SIGUSR2};
  const failure seen = co_await failure_of(with_timeout(set.wait(), 1ms));
  EXPECT_EQ(seen.kind, failure::timeout);
  const std::vector<int> sent{SIGUSR2, SIGUSR1, SIGUSR2};
  for (const int number : sent) EXPECT_EQ(std::raise(number), 0);
  for (const int number : sent) {
    const int caught = co_await set.wait();
    EXPECT_EQ(caught, number);
  }
}

TEST(SignalSet, EverySetHearsItAndTheLastRestoresTheOldAction) {
  const auto original = std::signal(SIGUSR1, SIG_IGN);
  {
    std::optional<signal_set> first(signal_set{SIGUSR1});
    signal_set second{SIGUSR1, SIGUSR1};
    EXPECT_EQ(std::raise(SIGUSR1), 0);
    EXPECT_EQ(sync_wait(first->wait()), SIGUSR1);
    EXPECT_EQ(sync_wait(second.wait()), SIGUSR1);
    first.reset();
    EXPECT_EQ(std::raise(SIGUSR1), 0);
    EXPECT_EQ(sync_wait(second.wait()), SIGUSR1);
  }
  EXPECT_EQ(std::signal(SIGUSR1, original), SIG_IGN);
}

IO_TEST(SignalSet, DestroyingItEndsAPendingWait) {
  std::optional<signal_set> set(signal_set{SIGUSR1});
  const auto destroy = [&]() -> task<> {
    set.reset();
    co_return;
  };
  const failure seen = co_await failure_when(set->wait(), destroy());
  EXPECT_EQ(seen.code, std::errc::bad_file_descriptor);
}

TEST(SignalSet, RefusesWhatCannotBeWaitedFor) {
  for (const int number : {SIGKILL, SIGSEGV, 0, -1, 1000}) {
    EXPECT_THROW(signal_set{number}, std::invalid_argument) << number;
  }
}

}  // namespace
}  // namespace weft::testing::io_tests::signals
