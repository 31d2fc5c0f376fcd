#pragma once

#include <memory>
#include <stop_token>
#include <utility>

#include <weft/coro/detail/wait_queue.hpp>
#include <weft/coro/task.hpp>

namespace weft {

class scope;

namespace detail {

/// How a child of a scope has ended, kept for one task to wait for. Its failure goes to that task
/// instead of cancelling the scope, and is reported if nobody takes it.
class kept_child {
 public:
  /// Gives the child's failure. One that is cancelled leaves the child alone.
  class end_wait : public queued_wait {
   public:
    explicit end_wait(kept_child* child) noexcept
        : queued_wait(child->queue_), child_(*child), name_(child->name_) {}

    void await_resume() { settle().throw_if_failed(); }
    status settle() noexcept;
    static void take() noexcept {}
    [[nodiscard]] const char* waits_for() const noexcept final { return name_; }

   protected:
    kept_child& child_;

   private:
    bool try_locked(wake_list& /*woken*/) final { return child_.has_ended_; }

    const char* name_;
  };

  /// `name` is for the task dump.
  explicit kept_child(const char* name) noexcept : name_(name) {}
  kept_child(const kept_child&) = delete;
  kept_child& operator=(const kept_child&) = delete;
  ~kept_child();

  /// Spawns `work`, which `stop` cancels. `self` is held until it has ended.
  static void start(std::shared_ptr<kept_child> self, scope& children, task<> work,
                    std::stop_token stop);

  operation<end_wait, kept_child*> ended() noexcept {
    return operation<end_wait, kept_child*>(this);
  }
  /// After a wait has seen the end. Works once.
  status take_status() noexcept { return std::exchange(status_, status()); }

 private:
  static task<> run(std::shared_ptr<kept_child> self, task<> work);

  const char* name_;
  status status_;
  bool has_ended_ = false;  // Guarded by `queue_`.
  wait_queue queue_;
};

/// Requests a stop as it dies.
class stop_on_exit {
 public:
  stop_on_exit() = default;
  stop_on_exit(const stop_on_exit&) = delete;
  stop_on_exit& operator=(const stop_on_exit&) = delete;
  ~stop_on_exit() { source_.request_stop(); }

  [[nodiscard]] std::stop_token token() const noexcept { return source_.get_token(); }

 private:
  std::stop_source source_;
};

}  // namespace detail

}  // namespace weft
