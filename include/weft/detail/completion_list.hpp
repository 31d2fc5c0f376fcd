#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include <weft/coro/detail/wait_queue.hpp>
#include <weft/detail/future_state.hpp>

namespace weft::detail {

/// Watches futures, lists them in the order in which they turn ready, and lets any number of tasks
/// wait for that. It takes the one place that each future has for a waiting task.
class completion_list {
 public:
  /// A wait until more than `seen` futures are ready. Aborting it leaves them alone.
  class growth_wait : public queued_wait {
   public:
    growth_wait(const completion_list& list, std::size_t seen, wait_source source,
                const char* name) noexcept;

    void await_resume() { settle().throw_if_failed(); }
    static void take() noexcept {}
    [[nodiscard]] const char* waits_for() const noexcept final { return name_; }

   private:
    bool try_locked(wake_list& woken) final;

    const completion_list& list_;
    std::size_t seen_;
    const char* name_;
  };

  /// Throws `std::logic_error` if a task waits for one of them.
  explicit completion_list(std::span<future_state* const> futures);
  completion_list(const completion_list&) = delete;
  completion_list& operator=(const completion_list&) = delete;
  ~completion_list();

  /// Gives the futures' places back. Any thread may call it, and more than once.
  void stop_watching() const noexcept;

  [[nodiscard]] std::size_t size() const noexcept;
  /// By its position among those that it was given.
  [[nodiscard]] future_state& future_at(std::size_t position) const noexcept;
  /// The position of the future that was ready after `earlier` others, once a wait has seen it.
  [[nodiscard]] std::size_t position_after(std::size_t earlier) const noexcept;

 private:
  struct record;
  class watcher;

  void let_go() noexcept;

  std::shared_ptr<record> record_;
};

}  // namespace weft::detail
