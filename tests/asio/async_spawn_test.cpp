#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/use_future.hpp>

#include <exception>
#include <future>
#include <memory>
#include <stdexcept>

#include "asio_support.hpp"
#include "support/gate.hpp"
#include "support/process.hpp"

namespace weft::testing::asio_tests {
namespace {

struct without_default {
  explicit without_default(int given) : value(std::make_unique<int>(given)) {}
  std::unique_ptr<int> value;
};

template <class T>
task<T> make_after_a_sleep(int value) {
  co_await sleep_for(1ms);
  if (value < 0) throw std::domain_error("negative");
  co_return T(value);
}

task<> open_and_wait(gate& started) {
  started.open();
  co_await sleep_for(1h);
}

template <class T>
asio::awaitable<T> await_on(executor& pool, task<T> body) {
  co_return co_await async_spawn(pool, std::move(body), asio::use_awaitable);
}

class AsyncSpawn : public ::testing::Test {
 protected:
  /// The context has no work guard, so the operation alone must keep it running.
  template <class T>
  T run(asio::awaitable<T> body) {
    std::future<T> result = asio::co_spawn(context, std::move(body), asio::use_future);
    context.run();
    EXPECT_EQ(result.wait_for(0s), std::future_status::ready);
    return result.get();
  }

  work_stealing_pool pool{{.threads = 2}};
  asio::io_context context;
  gate started;
};

TEST_F(AsyncSpawn, ValuesComeBackOnTheAwaitablesExecutor) {
  const auto body = [&]() -> asio::awaitable<int> {
    const int plain = co_await async_spawn(pool, make_after_a_sleep<int>(1), asio::use_awaitable);
    EXPECT_TRUE(context.get_executor().running_in_this_thread());
    const std::optional<without_default> wrapped =
        co_await async_spawn(pool, make_after_a_sleep<without_default>(2), asio::use_awaitable);
    co_return wrapped.has_value() ? plain + *wrapped->value : 0;
  };
  EXPECT_EQ(run(body()), 3);
}

TEST_F(AsyncSpawn, AnExceptionIsRethrown) {
  EXPECT_THROW(run(await_on(pool, make_after_a_sleep<int>(-1))), std::domain_error);
}

TEST_F(AsyncSpawn, ARefusalIsRethrown) {
  pool.shutdown();
  EXPECT_THROW(run(await_on(pool, make_after_a_sleep<int>(1))), rejected_error);
}

TEST_F(AsyncSpawn, APoolThatStopsCancelsTheTask) {
  const std::jthread stopper([&] {
    started.wait();
    pool.shutdown_now();
  });
  EXPECT_THROW(run(await_on(pool, open_and_wait(started))), cancelled_error);
}

TEST_F(AsyncSpawn, TheTerminationOfTheAwaitablesExecutorCancelsTheTask) {
  thread_pool caller({.core_threads = 1});
  asio::co_spawn(asio_executor(caller), await_on(pool, open_and_wait(started)), asio::detached);
  started.wait();
  caller.shutdown_now();
  pool.shutdown();
  EXPECT_TRUE(pool.await_termination(1h));
}

TEST_F(AsyncSpawn, AsiosCancellationReachesTheTask) {
  asio::cancellation_signal signal;
  std::future<void> result =
      asio::co_spawn(context, await_on(pool, open_and_wait(started)),
                     asio::bind_cancellation_slot(signal.slot(), asio::use_future));
  context.poll();
  started.wait();
  signal.emit(asio::cancellation_type::terminal);
  context.run();
  EXPECT_THROW(result.get(), cancelled_error);
}

TEST_F(AsyncSpawn, AHandlerIsNotCalledInsideTheInitiation) {
  pool.shutdown();
  bool is_called = false;
  const auto handler = [&](const std::exception_ptr& error) { is_called = error != nullptr; };
  async_spawn(pool, open_and_wait(started), asio::bind_executor(context, handler));
  EXPECT_FALSE(is_called);
  context.run();
  EXPECT_TRUE(is_called);
}

TEST_F(AsyncSpawn, TakesAPlainCallbackOrAFuture) {
  int given = 0;
  async_spawn(pool, make_after_a_sleep<int>(4),
              [&](const std::exception_ptr& /*error*/, int value) {
                given = value;
                started.open();
              });
  started.wait();
  EXPECT_EQ(given, 4);
  EXPECT_EQ(async_spawn(pool, make_after_a_sleep<int>(5), asio::use_future).get(), 5);
}

TEST_F(AsyncSpawn, AFutureIsSetByTheThreadThatEndsTheJob) {
  test_executor loop;
  const int threads = thread_count();
  const std::future<void> result = async_spawn(loop, yield(), asio::use_future);
  loop.run_until_idle();
  EXPECT_EQ(result.wait_for(0s), std::future_status::ready);
  EXPECT_LE(thread_count(), threads);
}

TEST_F(AsyncSpawn, AContextThatIsDestroyedCancelsTheTask) {
  auto doomed = std::make_unique<asio::io_context>();
  asio::co_spawn(*doomed, await_on(pool, open_and_wait(started)), asio::detached);
  doomed->poll();
  started.wait();
  doomed.reset();
  pool.shutdown();
  EXPECT_TRUE(pool.await_termination(1h));
}

TEST_F(AsyncSpawn, AContextMayBeDestroyedAsTheTaskEnds) {
  const auto held = std::make_shared<int>();
  for (int round = 0; round < 2000; ++round) {
    asio::io_context doomed;
    auto handler = [held](const std::exception_ptr& /*error*/) { ADD_FAILURE(); };
    async_spawn(pool, yield(), asio::bind_executor(doomed, std::move(handler)));
    for (int turn = 0; turn < round % 8; ++turn) std::this_thread::yield();
  }
  EXPECT_EQ(held.use_count(), 1);
}

}  // namespace
}  // namespace weft::testing::asio_tests
