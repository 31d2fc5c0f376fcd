#pragma once

#include <exception>

#include <weft/coro/detail/wait.hpp>

namespace weft::detail {

class job_host;
class switch_job;

/// The awaiter of `executor::schedule`. It waits until the target starts the task's `switch_job`.
class switch_wait final : public wait {
 public:
  explicit switch_wait(job_host& target) noexcept;
  switch_wait(const switch_wait&) = delete;
  switch_wait& operator=(const switch_wait&) = delete;
  ~switch_wait();

  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> task,
                     std::source_location where = std::source_location::current()) {
    return yields_ ? yield(frame_of(task), where) : wait::await_suspend(task, where);
  }

  void await_resume();
  [[nodiscard]] const char* waits_for() const noexcept override { return "its turn to move"; }

 private:
  friend switch_job;

  static bool yield(frame& task, std::source_location where);
  bool start() override;
  void abort(stop_batch& stops) noexcept override;

  job_host& target_;
  switch_job* job_ = nullptr;
  std::exception_ptr refusal_;
  bool yields_;
  bool arrived_ = false;
};

/// The result of `executor::schedule`.
class [[nodiscard("weft: nothing moves until you co_await it")]] executor_switch
    : public moves_its_awaiter {
 public:
  explicit executor_switch(job_host& target) noexcept : target_(&target) {}
  switch_wait operator co_await() const noexcept { return switch_wait(*target_); }

 private:
  job_host* target_;
};

}  // namespace weft::detail
