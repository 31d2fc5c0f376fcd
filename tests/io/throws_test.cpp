// A failure is thrown once in each of the user's frames that it passes, and nowhere else.

#include <dlfcn.h>
#include <unwind.h>

#include <array>
#include <atomic>
#include <functional>
#include <stdexcept>
#include <vector>

#include "io_support.hpp"
#include "support/sample_tasks.hpp"

namespace weft::testing::io_tests::throws {
namespace {
constinit std::atomic<int> thrown = 0;
}
}  // namespace weft::testing::io_tests::throws

/// Every throw and rethrow starts here.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" _Unwind_Reason_Code _Unwind_RaiseException(_Unwind_Exception* exception) {
  ++weft::testing::io_tests::throws::thrown;
  static auto* const real =
      reinterpret_cast<decltype(&_Unwind_RaiseException)>(::dlsym(RTLD_NEXT, __func__));
  return real(exception);
}

namespace weft::testing::io_tests::throws {
namespace {

class Throws : public ::testing::Test {
 protected:
  /// The throws that it takes to cancel `loser` once it waits.
  int to_cancel(task<> loser) {
    const int before = thrown;
    const auto [lost, won] = loop.block_on(when_any(std::move(loser), sleep_for(1s)));
    EXPECT_FALSE(lost.has_value());
    return thrown - before;
  }

  /// What `as_result` makes of `operation`, for which nothing may be thrown.
  std::exception_ptr error_of(task<> operation) {
    const int before = thrown;
    const result<void> outcome = loop.block_on(as_result(std::move(operation)));
    EXPECT_EQ(thrown - before, 0);
    return outcome.error();
  }
  failure captured(task<> operation) { return failure(error_of(std::move(operation))); }

  task<> wait_below(int frames) {
    if (frames == 1) {
      co_await never.wait();
    } else {
      co_await wait_below(frames - 1);
    }
  }

  /// As a `task<>`, with no frame of ours.
  template <awaitable A>
  static task<> bare(A&& awaited) {
    return detail::discard_result(detail::as_task(std::forward<A>(awaited)));
  }

  event never;
  std::array<char, 8> buffer{};
  test_executor loop;
};

TEST_F(Throws, AreCountedInEveryForm) {
  const int before = thrown;
  const auto throw_three_times = [] {
    try {
      try {
        throw std::runtime_error("once");
      } catch (...) {
        throw;
      }
    } catch (...) {
      std::rethrow_exception(std::current_exception());
    }
  };
  EXPECT_THROW(throw_three_times(), std::runtime_error);
  EXPECT_EQ(thrown - before, 3);
}

TEST_F(Throws, OnceForEachFrameOfACancelledTask) {
  EXPECT_EQ(to_cancel(wait_below(1)), 1);
  EXPECT_EQ(to_cancel(wait_below(9)), 9);
  EXPECT_EQ(to_cancel(with_timeout(wait_below(2), 1h)), 2);
  EXPECT_EQ(to_cancel(bare(when_all(wait_below(2), wait_below(3)))), 5);
}

TEST_F(Throws, NothingToCancelAWait) {
  channel<int> closed_to_both(0);
  semaphore no_permits(0);
  interval hourly(1h);
  promise<int> unanswered;
  auto [quiet, peer] = unix_stream::pair();
  buffered_reader lines(quiet);
  EXPECT_EQ(to_cancel(bare(never.wait())), 0);
  EXPECT_EQ(to_cancel(bare(sleep_for(1h))), 0);
  EXPECT_EQ(to_cancel(bare(hourly.tick())), 0);
  EXPECT_EQ(to_cancel(bare(closed_to_both.send(1))), 0);
  EXPECT_EQ(to_cancel(bare(no_permits.acquire())), 0);
  EXPECT_EQ(to_cancel(bare(unanswered.get_future())), 0);
  EXPECT_EQ(to_cancel(bare(quiet.read_some(buffer))), 0);
  EXPECT_EQ(to_cancel(quiet.read_exactly(buffer)), 0);
  EXPECT_EQ(to_cancel(bare(lines.read_line())), 0);
}

TEST_F(Throws, NothingToCancelACombinator) {
  const auto wait = [this](auto&& /*argument*/) { return bare(never.wait()); };
  const auto spawn = [&](scope& children) {
    children.spawn(never.wait());
    children.spawn([&] { return wait(0); });
    return never.wait();
  };
  const std::vector<int> elements(3);
  EXPECT_EQ(to_cancel(bare(when_all(never.wait(), never.wait()))), 0);
  EXPECT_EQ(to_cancel(bare(when_any(never.wait(), never.wait()))), 0);
  EXPECT_EQ(to_cancel(bare(as_result(never.wait()))), 0);
  EXPECT_EQ(to_cancel(with_timeout(never.wait(), 1h)), 0);
  EXPECT_EQ(to_cancel(with_stop_token(never.wait(), {})), 0);
  EXPECT_EQ(to_cancel(with_scope(spawn)), 0);
  EXPECT_EQ(to_cancel(for_each(elements, 2, [&](int each) { return wait(each); })), 0);
  EXPECT_EQ(to_cancel(parallel_for(0, 3, [&](int each) { return wait(each); })), 0);
  EXPECT_EQ(to_cancel(loop.run([&] { return wait(0); })), 0);
  const auto greet = [&](const tcp_stream& peer) { return wait(peer); };
  EXPECT_EQ(to_cancel(serve(tcp_listener::bind("127.0.0.1", 0), greet)), 0);
}

TEST_F(Throws, NothingToDropTheLosersOfASelect) {
  auto [quiet, peer] = unix_stream::pair();
  const int before = thrown;
  const auto chosen = loop.block_on(select(never.wait(), quiet.read_some(buffer), sleep_for(1s)));
  EXPECT_EQ(chosen.index(), 2);
  EXPECT_EQ(thrown - before, 0);
}

TEST_F(Throws, NothingWhereAsResultTakesTheFailure) {
  channel<int> closed(1);
  closed.close();
  EXPECT_THROW(std::rethrow_exception(error_of(bare(closed.send(1)))), channel_closed_error);
  EXPECT_EQ(captured(with_timeout(never.wait(), 1s)).kind, failure::timeout);
  future<> abandoned = promise<>().get_future();
  EXPECT_THAT(captured(bare(abandoned)).what, HasSubstr("Broken promise"));

  thread_pool stopped({.core_threads = 1});
  stopped.shutdown();
  EXPECT_THROW(std::rethrow_exception(error_of(stopped.run([] {}))), rejected_error);

  connection link = sync_wait(connect_on_loopback());
  const endpoint nobody = link.client.local_endpoint();
  link.client.abort();
  EXPECT_EQ(captured(bare(link.server.read_some(buffer))).code, std::errc::connection_reset);
  EXPECT_EQ(captured(link.server.write_all("x")).code, std::errc::broken_pipe);
  EXPECT_EQ(captured(link.server.read_exactly(buffer)).code, errc::end_of_stream);
  EXPECT_EQ(captured(link.client.write_all("x")).code, std::errc::bad_file_descriptor);
  EXPECT_EQ(captured(bare(tcp_stream::connect(nobody))).code, std::errc::connection_refused);
  const scratch_folder folder;
  EXPECT_EQ(captured(bare(file::open(folder / "missing"))).code,
            std::errc::no_such_file_or_directory);
}

TEST_F(Throws, AClassDerivedFromCancelledErrorStillCountsAsACancellation) {
  struct first_base {
    virtual ~first_base() = default;
  };
  struct own_error : first_base, cancelled_error {
    using cancelled_error::cancelled_error;
  };
  const auto translate = [this]() -> task<> {
    try {
      co_await never.wait();
    } catch (const cancelled_error&) {
      throw own_error(7);
    }
  };
  const failure outcome = loop.block_on(failure_of(with_timeout(translate(), 1s)));
  EXPECT_EQ(outcome.kind, failure::timeout);
  EXPECT_EQ(outcome.bytes, 7);
}

}  // namespace
}  // namespace weft::testing::io_tests::throws
