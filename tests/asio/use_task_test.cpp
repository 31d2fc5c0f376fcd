#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/compose.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/write.hpp>

#include <memory>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <thread>
#include <tuple>

#include "asio_support.hpp"
#include "support/gate.hpp"

namespace weft::testing::asio_tests {
namespace {

using tcp = asio::ip::tcp;

class UseTask : public on_each_executor {
 protected:
  task<std::pair<tcp::socket, tcp::socket>> connected_sockets() {
    tcp::acceptor listener(io.context, {asio::ip::address_v4::loopback(), 0});
    tcp::socket client(io.context);
    auto both = co_await when_all(listener.async_accept(use_task),
                                  client.async_connect(listener.local_endpoint(), use_task));
    co_return std::pair<tcp::socket, tcp::socket>(std::move(std::get<0>(both)), std::move(client));
  }

  running_context io{2};
};
INSTANTIATE_TEST_SUITE_P(Asio, UseTask, each_executor(), name_of_kind);

/// Gives its arguments back, on `context`. Its initiation names no executor.
template <class... Args>
auto async_give(asio::io_context& context, Args... args) {
  const auto start = [&context](auto handler, Args... given) {
    asio::post(context, [handler = std::move(handler), ... given = std::move(given)]() mutable {
      std::move(handler)(std::move(given)...);
    });
  };
  return asio::async_initiate<const use_task_t&, void(Args...)>(start, use_task,
                                                                std::move(args)...);
}

asio::awaitable<int> halve(int even) {
  if (even % 2 != 0) throw std::domain_error("odd");
  co_return even / 2;
}

asio::awaitable<void> sleep_for_an_hour() {
  const auto executor = co_await asio::this_coro::executor;
  asio::steady_timer timer(executor, 1h);
  co_await timer.async_wait(asio::use_awaitable);
}

TEST_P(UseTask, ResumesAtHome) {
  run([&]() -> task<> {
    const detail::scheduler* const home = detail::this_thread.home;
    co_await asio::post(io.context, use_task);
    EXPECT_EQ(detail::this_thread.home, home);
    co_await asio::post(use_task);
    EXPECT_EQ(detail::this_thread.home, home);
  });
}

TEST_P(UseTask, GivesEveryKindOfResult) {
  run([&]() -> task<> {
    const std::unique_ptr<int> owned = co_await async_give(io.context, std::make_unique<int>(7));
    EXPECT_EQ(*owned, 7);
    const auto several = co_await async_give(io.context, error_code(), 1, std::string("two"));
    EXPECT_EQ(several, std::tuple(1, std::string("two")));
    const int half = co_await asio::co_spawn(io.context, halve(8), use_task);
    EXPECT_EQ(half, 4);
    const bool threw =
        co_await throws<std::domain_error>(asio::co_spawn(io.context, halve(7), use_task));
    EXPECT_TRUE(threw);
  });
}

TEST_P(UseTask, TemporaryArgumentsAreFreedOnce) {
  const auto shared = std::make_shared<int>(1);
  run([&]() -> task<> {
    const auto [copy, text] =
        co_await async_give(io.context, std::shared_ptr<int>(shared), std::string(100, 'x'));
    EXPECT_EQ(copy, shared);
    EXPECT_EQ(text, std::string(100, 'x'));
  });
  io.stop();
  EXPECT_EQ(shared.use_count(), 1);
}

TEST_P(UseTask, ErrorsAreThrownUnlessATokenAdapterTakesThem) {
  run([&]() -> task<> {
    auto [server, client] = co_await connected_sockets();
    co_await asio::async_write(client, asio::buffer("abc", 3), use_task);
    client.close();
    std::array<char, 8> room{};
    const auto [error, size] =
        co_await asio::async_read(server, asio::buffer(room), asio::as_tuple(use_task));
    EXPECT_EQ(error, asio::error::eof);
    EXPECT_EQ(std::string(room.data(), size), "abc");

    server.close();
    error_code redirected;
    co_await server.async_read_some(asio::buffer(room), asio::redirect_error(use_task, redirected));
    EXPECT_EQ(redirected, asio::error::bad_descriptor);
    const error_code thrown =
        co_await code_of(server.async_read_some(asio::buffer(room), use_task));
    EXPECT_EQ(thrown, asio::error::bad_descriptor);
  });
}

TEST_P(UseTask, AnInitiationThatThrowsFailsTheTask) {
  run([&]() -> task<> {
    const auto start = [](auto /*handler*/) { throw std::domain_error("cannot start"); };
    const bool threw = co_await throws<std::domain_error>(
        asio::async_initiate<const use_task_t&, void()>(start, use_task));
    EXPECT_TRUE(threw);
  });
}

TEST_P(UseTask, ATimeoutCancelsTheOperation) {
  run([&]() -> task<> {
    asio::steady_timer timer(io.context, 1h);
    bool threw = co_await throws<timeout_error>(with_timeout(timer.async_wait(use_task), 20ms));
    EXPECT_TRUE(threw);
    threw = co_await throws<timeout_error>(
        with_timeout(timer.async_wait(asio::as_tuple(use_task)), 20ms));
    EXPECT_TRUE(threw);
    threw = co_await throws<timeout_error>(with_timeout(
        asio::co_spawn(asio::make_strand(io.context), sleep_for_an_hour(), use_task), 20ms));
    EXPECT_TRUE(threw);
  });
}

TEST_P(UseTask, WhenAnyCancelsTheLoser) {
  run([&]() -> task<> {
    asio::steady_timer late(io.context, 1h);
    asio::steady_timer soon(io.context, 1ms);
    const auto first = co_await when_any(late.async_wait(use_task), soon.async_wait(use_task));
    EXPECT_FALSE(std::get<0>(first).has_value());
    EXPECT_TRUE(std::get<1>(first).has_value());
  });
}

TEST_P(UseTask, ChannelsAndAwaitableOperatorsHaveTheirOwnWordsForAnAbort) {
  const auto is_cancellation = [](auto error) -> task<bool> {
    std::stop_source stop;
    const auto start = [&](auto handler) {
      stop.request_stop();
      std::move(handler)(error);
    };
    task<> aborted =
        asio::async_initiate<const use_task_t&, void(decltype(error))>(start, use_task);
    co_return co_await throws<cancelled_error>(
        with_stop_token(std::move(aborted), stop.get_token()));
  };
  const auto twice = [](auto error) {
    return std::make_exception_ptr(asio::multiple_exceptions(std::make_exception_ptr(error)));
  };
  run([&]() -> task<> {
    const auto all = co_await when_all(
        is_cancellation(error_code(asio::experimental::error::channel_cancelled)),
        is_cancellation(twice(boost::system::system_error(asio::error::operation_aborted))),
        is_cancellation(twice(cancelled_error())));
    EXPECT_EQ(all, std::tuple(true, true, true));
  });
}

TEST_P(UseTask, AnAbortThatWeDidNotAskForIsAnError) {
  run([&]() -> task<> {
    const error_code aborted = asio::error::operation_aborted;
    const error_code thrown = co_await code_of(async_give(io.context, aborted));
    EXPECT_EQ(thrown, aborted);
  });
}

TEST_P(UseTask, ACancelledTransferGivesItsCount) {
  run([&]() -> task<> {
    auto [server, client] = co_await connected_sockets();
    co_await asio::async_write(client, asio::buffer("abc", 3), use_task);
    std::stop_source stop;
    const auto stop_between_steps = [&stop](error_code error, std::size_t done) -> std::size_t {
      if (done == 3) stop.request_stop();
      return error ? 0 : 8;
    };
    std::array<char, 8> room{};
    const auto error = co_await caught<cancelled_error>(
        with_stop_token(asio::async_read(server, asio::buffer(room), stop_between_steps, use_task),
                        stop.get_token()));
    EXPECT_EQ(error.value_or(cancelled_error()).bytes_transferred(), 3U);
  });
}

TEST_P(UseTask, AResultThatBeatsTheCancellationIsKept) {
  run([&]() -> task<> {
    std::stop_source stop;
    const auto start = [&stop](auto handler) {
      stop.request_stop();
      std::move(handler)(error_code(), 5);
    };
    const int kept = co_await with_stop_token(
        asio::async_initiate<const use_task_t&, void(error_code, int)>(start, use_task),
        stop.get_token());
    EXPECT_EQ(kept, 5);
  });
}

// As a `concurrent_channel` does, whose cancellation and completion take one lock.
TEST_P(UseTask, ACancellationMayWaitForAThreadThatIsCompletingTheOperation) {
  std::stop_source stop;
  gate is_cancelling;
  gate is_posted;
  std::jthread completer;
  const auto start = [&](auto handler) {
    asio::get_associated_cancellation_slot(handler).assign([&](asio::cancellation_type /*kind*/) {
      is_cancelling.open();
      is_posted.wait();
    });
    static_cast<void>(asio::get_associated_executor(handler, io.context.get_executor()));
    completer = std::jthread([&, handler = std::move(handler)]() mutable {
      is_cancelling.wait();
      asio::post(std::move(handler));
      is_posted.open();
    });
    stop.request_stop();
  };
  run([&] {
    return with_stop_token(asio::async_initiate<const use_task_t&, void()>(start, use_task),
                           stop.get_token());
  });
  EXPECT_TRUE(completer.joinable());
}

/// Hops through its executor, where no cancellation can reach it, and then waits for `timer`.
struct hop_then_wait {
  template <class Self>
  void operator()(Self& self, error_code error = {}) {
    EXPECT_TRUE(guard.running_in_this_thread());
    if (hops == 10) stop->request_stop();
    if (--hops > 0) return asio::post(guard, std::move(self));
    if (hops == 0) return timer->async_wait(std::move(self));
    self.complete(error);
  }

  asio::strand<asio::io_context::executor_type> guard;
  asio::steady_timer* timer;
  std::stop_source* stop;
  int hops = 10;
};

TEST_P(UseTask, StepsKeepToTheUsersStrandAndAStopBetweenThemIsNotLost) {
  run([&]() -> task<> {
    const auto guard = asio::make_strand(io.context);
    asio::steady_timer timer(guard, 1h);
    std::stop_source stop;
    task<> hopping = asio::async_compose<const use_task_t&, void(error_code)>(
        hop_then_wait{guard, &timer, &stop}, use_task, timer);
    const bool threw =
        co_await throws<cancelled_error>(with_stop_token(std::move(hopping), stop.get_token()));
    EXPECT_TRUE(threw);
  });
}

TEST_P(UseTask, TimeoutsThatRaceAComposedReadLoseNoByte) {
  run([&]() -> task<> {
    auto ends = co_await connected_sockets();
    constexpr std::size_t total = 1000;
    ends.second.set_option(tcp::no_delay(true));
    const auto write = [&]() -> task<> {
      for (std::size_t count = 0; count < total; ++count) {
        co_await asio::async_write(ends.second, asio::buffer("x", 1), use_task);
      }
      ends.second.close();
    };
    const auto read = [&]() -> task<std::size_t> {
      std::array<char, 50> room{};
      for (std::size_t received = 0;;) {
        try {
          const auto [error, size] = co_await with_timeout(
              asio::async_read(ends.first, asio::buffer(room), asio::as_tuple(use_task)), 200us);
          received += size;
          if (error) co_return received;
        } catch (const timeout_error& late) {
          received += late.bytes_transferred();
        }
      }
    };
    const auto both = co_await when_all(write(), read());
    EXPECT_EQ(std::get<1>(both), total);
  });
}

TEST(AsioContextNotRun, DoesNotHoldUpACancellation) {
  asio::io_context context;
  const auto never = []() -> asio::awaitable<void> {
    ADD_FAILURE();
    co_return;
  };
  EXPECT_THROW(sync_wait(with_timeout(asio::co_spawn(context, never, use_task), 1ms)),
               timeout_error);
  context.run();
}

asio::awaitable<void> open_then_sleep(gate& started) {
  started.open();
  co_await sleep_for_an_hour();
}

TEST(AsioContextDestroyed, EndsAWaitWhoseOperationHasNotBegun) {
  test_executor loop;
  auto context = std::make_unique<asio::io_context>();
  future<> waiting = loop.spawn(asio::post(*context, use_task));
  loop.run_until_idle();
  context.reset();
  loop.run_until_idle();
  EXPECT_THAT([&] { waiting.get(); }, ::testing::ThrowsMessage<std::system_error>(
                                          ::testing::HasSubstr("io_context was destroyed")));
}

TEST(AsioContextDestroyed, FailsAnOperationThatIsAwaitedAfterwards) {
  auto context = std::make_unique<asio::io_context>();
  task<> late = asio::post(*context, use_task);
  context.reset();
  EXPECT_THROW(sync_wait(std::move(late)), std::system_error);
}

TEST(AsioContextDestroyed, IsNotOutlivedByWhatTheOperationWasGiven) {
  for (const bool has_begun : {false, true}) {
    test_executor loop;
    auto context = std::make_unique<asio::io_context>();
    const auto held = std::make_shared<int>();
    auto body = [held] { return sleep_for_an_hour(); };
    future<> waiting = loop.spawn(asio::co_spawn(asio::make_strand(*context), body, use_task));
    loop.run_until_idle();
    if (has_begun) context->poll();
    context.reset();
    EXPECT_EQ(held.use_count(), 2);  // Ours, and that in `body`.
    loop.run_until_idle();
    EXPECT_THROW(waiting.get(), std::system_error);
  }
}

TEST(AsioContextDestroyed, EndsAWaitEvenAsItIsBeingCancelled) {
  work_stealing_pool pool({.threads = 2});
  for (int round = 0; round < 200; ++round) {
    auto io = std::make_unique<running_context>();
    gate started;
    future<> waiting = pool.spawn(asio::co_spawn(io->context, open_then_sleep(started), use_task));
    started.wait();
    io->stop();
    std::jthread canceller([&] { waiting.cancel(); });
    io.reset();
    canceller.join();
    EXPECT_THROW(waiting.get(), std::system_error);
  }
}

}  // namespace
}  // namespace weft::testing::asio_tests
