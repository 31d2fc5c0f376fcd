#pragma once

#include <exception>

#include <weft/coro/detail/wait.hpp>

namespace weft::detail {

class executor_core;
class visit;

/// The awaiter of `executor::schedule`. It waits until the target starts the task's `visit`.
class hop_wait final : public wait {
 public:
  explicit hop_wait(executor_core& target) noexcept;
  hop_wait(const hop_wait&) = delete;
  hop_wait& operator=(const hop_wait&) = delete;
  ~hop_wait();

  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> task,
                     std::source_location where = std::source_location::current()) {
    return yields_ ? yield(frame_of(task), where) : wait::await_suspend(task, where);
  }

  void await_resume();
  [[nodiscard]] const char* waits_for() const noexcept override { return "its turn to move"; }

 private:
  friend visit;

  static bool yield(frame& task, std::source_location where);
  bool start() override;
  void abort(stop_batch& stops) noexcept override;

  executor_core& target_;
  visit* visit_ = nullptr;
  std::exception_ptr refusal_;
  bool yields_;
  bool arrived_ = false;
};

/// The result of `executor::schedule`.
class [[nodiscard("weft: nothing moves until you co_await it")]] hop : public moves_its_awaiter {
 public:
  explicit hop(executor_core& target) noexcept : target_(&target) {}
  hop_wait operator co_await() const noexcept { return hop_wait(*target_); }

 private:
  executor_core* target_;
};

}  // namespace weft::detail
