#include <coroutine>
#include <exception>
#include <future>
#include <memory>
#include <stdexcept>

#include "fixtures.hpp"
#include "support/gate.hpp"
#include "support/thread_sanitizer.hpp"

namespace weft::testing::foreign_tests {
namespace {

using ForeignAwaitable = virtual_time;
using ForeignCoroutine = virtual_time;
using handle = std::coroutine_handle<>;

/// Another library's awaiter, whose `await_suspend` is the given function.
template <class Suspend>
class foreign {
 public:
  explicit foreign(Suspend suspend) : suspend_(suspend) {}
  bool await_ready() const { return false; }
  auto await_suspend(handle waiting) { return suspend_(waiting); }
  std::unique_ptr<int> await_resume() const { return std::make_unique<int>(7); }

 private:
  Suspend suspend_;
};

/// Another library's coroutine. It starts suspended and frees itself.
struct routine {
  struct promise_type {
    routine get_return_object() {
      return {std::coroutine_handle<promise_type>::from_promise(*this)};
    }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
  handle start;
};

routine resume_on(executor& elsewhere, handle waiting) {
  elsewhere.execute(waiting);
  co_return;
}

routine await_into(future<int> pending, std::promise<std::string> seen) {
  try {
    const int value = co_await pending;
    seen.set_value(std::to_string(value));
  } catch (const std::exception& error) {
    seen.set_value(error.what());
  }
}

/// Has a foreign coroutine await `pending`. Gives its value or error as text.
std::future<std::string> seen_by_a_foreign_coroutine(future<int> pending) {
  std::promise<std::string> seen;
  std::future<std::string> text = seen.get_future();
  await_into(std::move(pending), std::move(seen)).start();
  return text;
}

auto ready_at_once() {
  return foreign([](handle) { return false; });
}

struct with_member_operator {
  auto operator co_await() && { return ready_at_once(); }
};

struct with_free_operator {};
auto operator co_await(with_free_operator) { return ready_at_once(); }

template <class Suspend>
task<> expect_to_resume_on(std::thread::id home, Suspend suspend) {
  for (int round = 0; round < 50; ++round) {
    const std::unique_ptr<int> value = co_await foreign(suspend);
    EXPECT_EQ(*value, 7);
    EXPECT_EQ(std::this_thread::get_id(), home);
  }
}

TEST_F(ForeignAwaitable, ResumesAtHomeInEveryFormOfAwaitSuspend) {
  thread_pool elsewhere({.core_threads = 1});
  work_stealing_pool pool({.threads = 1});
  const std::thread::id home = thread_of(pool);
  const auto check = [&](auto suspend) { pool.spawn(expect_to_resume_on(home, suspend)).get(); };

  check([&](handle waiting) { elsewhere.execute(waiting); });
  check([](handle waiting) { waiting.resume(); });
  check([](handle) { return false; });
  check([&](handle waiting) {
    elsewhere.execute(waiting);
    return true;
  });
  check([](handle waiting) { return waiting; });
  check([&](handle waiting) { return resume_on(elsewhere, waiting).start; });
  check([&](handle waiting) {
    elsewhere.execute(waiting);
    return std::noop_coroutine();
  });
}

TEST_F(ForeignAwaitable, MayHaveAMemberOrAFreeOperatorAndJoinACombinator) {
  run([]() -> task<> {
    co_await std::suspend_never();
    const auto direct = co_await with_free_operator();
    auto [member, free] = co_await when_all(with_member_operator(), with_free_operator());
    EXPECT_EQ(*direct + *member + *free, 21);
  });
}

TEST_F(ForeignAwaitable, ThrowsFromAwaitSuspendIntoTheTask) {
  const foreign refusing([](handle) { throw std::runtime_error("refused"); });
  EXPECT_EQ(loop.block_on(outcome_of(refusing)), "refused");
}

TEST_F(ForeignAwaitable, OutlastsACancellationAndGivesItsResult) {
  handle kept;
  auto waiter = loop.spawn(with_timeout(foreign([&](handle waiting) { kept = waiting; }), 1s));
  loop.advance(1h);
  EXPECT_FALSE(waiter.is_ready());
  kept.resume();
  EXPECT_EQ(*loop.block_on(waiter), 7);
}

TEST_F(ForeignAwaitable, ThatTransfersStraightBackKeepsTheStackBounded) {
  const auto body = []() -> task<> {
    foreign bouncing([](handle waiting) { return waiting; });
    for (int i = 0; i < thinned(200'000); ++i) co_await bouncing;
  };
  EXPECT_EQ(sync_wait(outcome_of(body())), "done");
}

TEST_F(ForeignCoroutine, AwaitsAPromiseWhetherOrNotItIsReady) {
  promise<int> early;
  early.set_value(1);
  EXPECT_EQ(seen_by_a_foreign_coroutine(early.get_future()).get(), "1");

  promise<int> late;
  auto seen = seen_by_a_foreign_coroutine(late.get_future());
  late.set_value(2);
  EXPECT_EQ(seen.get(), "2");
}

TEST_F(ForeignCoroutine, SeesAJobsExceptionAndItsCancellation) {
  auto failed = seen_by_a_foreign_coroutine(
      loop.submit([]() -> int { throw std::runtime_error("job failed"); }));
  auto cancelled = seen_by_a_foreign_coroutine(loop.schedule_after(1h, [] { return 0; }));
  loop.run_until_idle();
  loop.shutdown_now();
  EXPECT_EQ(failed.get(), "job failed");
  EXPECT_THAT(cancelled.get(), HasSubstr("cancelled"));
}

TEST_F(ForeignCoroutine, IsResumedByTheLastJobOfAPoolThatIsShutDown) {
  const auto last_job_of = [](executor&& pool) {
    gate shut_down;
    auto seen = seen_by_a_foreign_coroutine(pool.submit([&] {
      shut_down.wait();
      return 3;
    }));
    pool.shutdown();
    shut_down.open();
    return seen.get();
  };
  for (int round = 0; round < 50; ++round) {
    ASSERT_EQ(last_job_of(work_stealing_pool({.threads = 2})), "3");
    ASSERT_EQ(last_job_of(thread_pool({.core_threads = 2})), "3");
  }
}

}  // namespace
}  // namespace weft::testing::foreign_tests
