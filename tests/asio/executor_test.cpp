#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/system_timer.hpp>

#include <functional>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <thread>

#include "asio_support.hpp"
#include "support/gate.hpp"

namespace weft::testing::asio_tests {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class AsioExecutor : public on_each_executor {};
INSTANTIATE_TEST_SUITE_P(Asio, AsioExecutor, each_executor(), name_of_kind);

asio::awaitable<void> tick_for_ever(gate& started, std::shared_ptr<int> ticks,
                                    std::chrono::milliseconds period) {
  const auto executor = co_await asio::this_coro::executor;
  for (asio::steady_timer timer(executor);; ++*ticks) {
    if (*ticks == 2) started.open();
    timer.expires_after(period);
    co_await timer.async_wait(asio::use_awaitable);
  }
}

TEST_P(AsioExecutor, RunsHandlersOneAtATimeAndInOrder) {
  run([]() -> task<> {
    const asio::any_io_executor executor = asio_executor::current();
    std::vector<int> expected(2000);
    std::iota(expected.begin(), expected.end(), 0);
    std::vector<int> ran;
    for (const int each : expected) asio::post(executor, [&ran, each] { ran.push_back(each); });
    co_await asio::post(executor, use_task);
    EXPECT_EQ(ran, expected);
  });
}

TEST_P(AsioExecutor, DispatchNestsInAHandlerAndPostDoesNot) {
  run([]() -> task<> {
    const asio_executor executor = asio_executor::current();
    std::string order;
    event done;
    asio::post(executor, [&] {
      asio::post(executor, [&] {
        order += "posted";
        done.set();
      });
      asio::dispatch(executor, [&] { order += "dispatched "; });
      order += "outer ";
    });
    co_await done.wait();
    EXPECT_EQ(order, "dispatched outer posted");
  });
}

TEST_P(AsioExecutor, AsiosTimersFireAndCanBeCancelled) {
  run([]() -> task<> {
    asio::steady_timer timer(asio_executor::current(), 2ms);
    co_await timer.async_wait(use_task);
    EXPECT_GE(std::chrono::steady_clock::now(), timer.expiry());

    timer.expires_after(1h);
    const bool threw =
        co_await throws<timeout_error>(with_timeout(timer.async_wait(use_task), 5ms));
    EXPECT_TRUE(threw);

    for (int round = 0; round < 50; ++round) {
      error_code given;
      event called;
      timer.async_wait([&](error_code error) {
        given = error;
        called.set();
      });
      co_await sleep_for(round * 10us);
      timer.cancel();
      co_await called.wait();
      EXPECT_EQ(given, asio::error::operation_aborted);
    }
  });
}

TEST_P(AsioExecutor, AsiosSocketsWork) {
  run([]() -> task<> {
    asio::ip::tcp::acceptor listener(asio_executor::current(),
                                     {asio::ip::address_v4::loopback(), 0});
    auto [server, client] =
        co_await when_all(listener.async_accept(use_task),
                          io::tcp_stream::connect("127.0.0.1", listener.local_endpoint().port()));
    std::array<char, 8> room{};
    co_await when_all(server.async_read_some(asio::buffer(room), use_task), client.write_all("x"));
    EXPECT_EQ(room[0], 'x');
  });
}

TEST(AsioExecutorErrors, AHandlersExceptionIsReportedAndTheNextOneRuns) {
  captured_errors errors;
  test_executor loop({.on_error = errors.handler()});
  const asio_executor executor(loop);
  asio::post(executor, [] { throw std::domain_error("first"); });
  asio::post(executor, [] { throw std::domain_error("second"); });
  loop.run_until_idle();
  EXPECT_THAT(errors.lines(), ElementsAre("first", "second"));
}

TEST(AsioExecutorErrors, CurrentNeedsATask) {
  EXPECT_THROW(static_cast<void>(asio_executor::current()), std::logic_error);
}

TEST(AsioExecutorOnAPool, RunsAHandlerThoughTheFactoryGivesNoThread) {
  const captured_log log;
  const auto refuse = [](const std::function<void()>&) -> std::thread {
    throw std::runtime_error("no thread");
  };
  gate has_run;
  thread_pool pool({.core_threads = 0, .max_threads = 1, .thread_factory = refuse});
  asio::post(asio_executor(pool), [&] { has_run.open(); });
  has_run.wait();
  EXPECT_EQ(pool.stats().largest_pool_size, 0);
}

TEST(AsioExecutorShutdown, WaitsForOutstandingWork) {
  thread_pool pool({.core_threads = 0, .keep_alive = 1ms});
  asio::io_context context;
  bool has_run = false;
  asio::steady_timer timer(context, 1ms);
  timer.async_wait(asio::bind_executor(asio_executor(pool), [&](error_code) { has_run = true; }));
  pool.shutdown();
  EXPECT_FALSE(pool.is_terminated());
  context.run();
  ASSERT_TRUE(pool.await_termination(1h));
  EXPECT_TRUE(has_run);
}

TEST(AsioExecutorShutdown, AnIdleOneDoesNotHoldItUpAndRefusesOutsiders) {
  const captured_log log;
  test_executor loop;
  const asio_executor executor(loop);
  loop.shutdown();
  EXPECT_TRUE(loop.is_terminated());
  const auto held = std::make_shared<int>();
  asio::post(executor, [held] { ADD_FAILURE(); });
  EXPECT_EQ(held.use_count(), 1);
  EXPECT_THAT(log.wait_for(1).front(), HasSubstr("drops an Asio handler"));
  EXPECT_THROW(sync_wait(asio::post(executor, use_task)), std::system_error);
}

TEST(AsioExecutorShutdown, OneThatOutlivesItsBaseFailsCleanly) {
  const captured_log log;
  const auto make = []() -> task<asio_executor> { co_return asio_executor::current(); };
  asio::steady_timer timer(sync_wait(make()), 1ms);
  EXPECT_THROW(sync_wait(timer.async_wait(use_task)), std::system_error);
  EXPECT_THAT(log.wait_for(1).front(), HasSubstr("drops an Asio handler"));
}

/// Two timers of different kinds and a socket. None ever becomes ready.
class idle_objects {
 public:
  explicit idle_objects(const asio_executor& executor)
      : steady_(executor, 1h), system_(executor, 1h), peer_(executor), socket_(executor) {
    asio::local::connect_pair(socket_, peer_);
  }

  /// Each of the three handlers has a copy of `held`.
  void start_waits(const std::shared_ptr<int>& held) {
    const auto handler = [held](error_code code) {
      EXPECT_EQ(code, asio::error::operation_aborted);
    };
    steady_.async_wait(handler);
    system_.async_wait(handler);
    socket_.async_wait(asio::socket_base::wait_read, handler);
  }

 private:
  asio::steady_timer steady_;
  asio::system_timer system_;
  asio::local::stream_protocol::socket peer_;  // Closed last, since that makes the other readable.
  asio::local::stream_protocol::socket socket_;
};

TEST(AsioExecutorShutdown, TerminationDestroysWhatWaitsForTimersAndSockets) {
  const auto held = std::make_shared<int>();
  test_executor loop;
  idle_objects objects{asio_executor(loop)};
  objects.start_waits(held);
  loop.run_until_idle();
  EXPECT_EQ(held.use_count(), 4);
  loop.shutdown_now();
  ASSERT_TRUE(loop.await_termination(1h));
  EXPECT_EQ(held.use_count(), 1);
}

TEST(AsioExecutorShutdown, TheDestructorDestroysWhatBeganToWaitAfterTermination) {
  const captured_log log;
  const auto held = std::make_shared<int>();
  {
    test_executor loop;
    idle_objects objects{asio_executor(loop)};
    loop.shutdown();
    ASSERT_TRUE(loop.is_terminated());
    objects.start_waits(held);
  }
  EXPECT_EQ(held.use_count(), 1);
}

TEST(AsioExecutorShutdown, ATimerWhoseWaitWasDroppedLeavesNoPointerBehind) {
  const captured_log log;
  const auto held = std::make_shared<int>();
  {
    test_executor loop;
    const asio_executor executor(loop);
    asio::steady_timer dropped(executor, 1h);
    asio::steady_timer later(executor, 2h);
    asio::steady_timer sooner(executor, 1min);
    const auto handler = [held](error_code) { ADD_FAILURE(); };
    dropped.async_wait(handler);
    loop.shutdown_now();
    ASSERT_TRUE(loop.await_termination(1h));
    later.async_wait(handler);
    std::make_unique<asio::steady_timer>(std::move(dropped)).reset();
    sooner.async_wait(handler);  // In a heap, it would write to the timer whose place it takes.
  }
  EXPECT_EQ(held.use_count(), 1);
}

TEST(AsioExecutorShutdown, AnAwaitThroughAStrandOfAsiosIsRefusedToo) {
  const captured_log log;
  gate may_end;
  thread_pool pool({.core_threads = 1});
  asio::steady_timer timer(asio::make_strand(asio_executor(pool)), 1ms);
  pool.execute([&] { may_end.wait(); });
  pool.shutdown();
  EXPECT_THROW(sync_wait(timer.async_wait(use_task)), std::system_error);
  may_end.open();
  ASSERT_TRUE(pool.await_termination(1h));
  EXPECT_THROW(sync_wait(timer.async_wait(use_task)), std::system_error);
}

// Nothing orders this thread and the one that terminates, so ThreadSanitizer sees any shared state.
TEST(AsioExecutorShutdown, TimersAndSocketsMayBeUsedWhileItTerminates) {
  const captured_log log;
  const auto held = std::make_shared<int>();
  for (int round = 0; round < 50; ++round) {
    {
      work_stealing_pool pool({.threads = 2});
      const asio_executor executor(pool);
      idle_objects before(executor);
      before.start_waits(held);
      pool.shutdown_now();
      idle_objects(executor).start_waits(held);
    }
    EXPECT_EQ(held.use_count(), 1);
  }
}

TEST(AsioExecutorShutdown, TheDestructorDestroysWhatWaitsForAsiosTimers) {
  for (int round = 0; round < 20; ++round) {
    const auto ticks = std::make_shared<int>();
    gate started;
    {
      work_stealing_pool pool({.threads = 2});
      asio::co_spawn(asio_executor(pool), tick_for_ever(started, ticks, 1ms), asio::detached);
      started.wait();
    }
    EXPECT_EQ(ticks.use_count(), 1);
  }
}

TEST(AsioExecutorShutdown, TheDestructorEndsALoopWhoseWaitsAreAlwaysReady) {
  const auto ticks = std::make_shared<int>();
  gate started;
  {
    thread_pool pool({.core_threads = 1});
    asio::co_spawn(asio_executor(pool), tick_for_ever(started, ticks, 0ms), asio::detached);
    started.wait();
  }
  EXPECT_EQ(ticks.use_count(), 1);
}

TEST(AsioExecutorShutdown, TheDestructorCancelsATaskThatWaitsForATimer) {
  future<> waiting;
  const auto body = []() -> task<> {
    asio::steady_timer timer(asio::make_strand(asio_executor::current()), 1h);
    co_await timer.async_wait(use_task);
  };
  {
    test_executor loop;
    waiting = loop.spawn(body());
    loop.run_until_idle();
  }
  EXPECT_THROW(waiting.get(), cancelled_error);
}

}  // namespace
}  // namespace weft::testing::asio_tests
