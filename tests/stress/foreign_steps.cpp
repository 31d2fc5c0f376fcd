// Steps that wait for another library: for its callback, its awaitable and its descriptor.

#include <sys/socket.h>

#include <coroutine>
#include <exception>
#include <future>
#include <memory>
#include <utility>

#include <weft/io.hpp>

#include "stress/branch.hpp"
#include "stress/checks.hpp"

namespace weft::stress {
namespace {

/// The library is a delayed job, which writes to this task's frame.
task<> call_library(world& shared, random_source rng) {
  const stays_home guard;
  int written = 0;
  const auto start = [&](promise<int>& done) {
    future<> call = shared.any_unbounded(rng).schedule_after(
        rng.short_duration(), [&written, done = std::move(done)]() mutable {
          written = 7;
          done.set_value(7);
        });
    return [call = std::move(call)]() mutable { return call.cancel(); };
  };
  try {
    const int value = co_await from_callback<int>(start);
    check(value == written, "a callback's value and its writes reach the task");
  } catch (const cancelled_error&) {
    check(written == 0, "a callback that has come outranks a cancellation");
    throw;
  } catch (const std::future_error&) {  // A shutdown dropped the job.
    check(written == 0, "a promise that was kept is not broken");
  }
}

/// Another library's awaitable. Its task is resumed as a job's captures end, so also if that job is
/// refused or dropped.
class foreign_delay : public std::suspend_always {
 public:
  foreign_delay(world& shared, random_source& rng)
      : shared_(&shared), library_(&shared.any_unbounded(rng)), delay_(rng.short_duration()) {}

  void await_suspend(std::coroutine_handle<> waiter) const {
    const auto resume = [](void* frame) { std::coroutine_handle<>::from_address(frame).resume(); };
    const std::shared_ptr<void> resumer(waiter.address(), resume);
    try {
      static_cast<void>(library_->schedule_after(delay_, [resumer] {}));
    } catch (...) {  // Thrown on, it would resume the task a second time.
      shared_->absorb(std::current_exception());
    }
  }

 private:
  world* shared_;
  executor* library_;
  any_duration delay_;
};

task<> delay_in_library(world& shared, random_source rng) {
  const stays_home guard;
  const foreign_delay delay(shared, rng);
  co_await delay;
}

task<> wait_and_peek(int fd) {
  const stays_home guard;
  co_await io::wait_readable(fd);
  char byte = 0;
  check(::recv(fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT) == 1, "a readable descriptor has its byte");
}

task<> write_later(io::unix_stream& sink, random_source rng) {
  co_await random_delay(rng);
  co_await sink.write_all("x");
}

}  // namespace

task<> call_back(branch self) {
  task<> call = call_library(self.shared, self.rng.split());
  co_await maybe_cut_short(self.shared, self.rng.split(), std::move(call));
}

task<> await_foreign(branch self) {
  task<> waiting = delay_in_library(self.shared, self.rng.split());
  co_await maybe_cut_short(self.shared, self.rng.split(), std::move(waiting));
}

task<> borrow_descriptor(branch self) {
  auto [near, far] = io::unix_stream::pair();
  const auto waiter = [&self, fd = near.native_handle()] {
    return maybe_cut_short(self.shared, self.rng.split(), wait_and_peek(fd));
  };
  task<> first = waiter();
  task<> second = waiter();
  co_await when_all(std::move(first), std::move(second), write_later(far, self.rng.split()));
}

}  // namespace weft::stress
