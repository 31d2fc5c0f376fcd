#pragma once

#include <boost/asio/execution.hpp>
#include <boost/asio/execution_context.hpp>

#include <concepts>
#include <exception>
#include <memory>
#include <type_traits>
#include <utility>

#include <weft/asio/detail/loop.hpp>
#include <weft/detail/handler_queue.hpp>
#include <weft/executor.hpp>

namespace weft {

namespace detail {

struct asio_executor_access;

template <class F>
void call_or_report(F&& function) noexcept {
  try {
    std::forward<F>(function)();
  } catch (...) {
    this_thread.home->report(std::current_exception());
  }
}

template <class F>
struct queued_function : work {
  explicit queued_function(F held) : work{nullptr, &call}, function(std::move(held)) {}

  static void call(work& item) noexcept {
    const std::unique_ptr<queued_function> self(static_cast<queued_function*>(&item));
    call_or_report(std::move(self->function));
  }

  F function;
};

}  // namespace detail

/// A weft executor as an Asio executor, which converts to `any_io_executor`. Each one that is
/// constructed is also a strand: it and its copies run one handler at a time, in order. Asio's
/// timers and sockets work on it, with no thread of their own.
///
/// Handlers count as work that is already inside, so a full queue does not refuse them. Their
/// exceptions go to `on_error`. It may outlive the weft executor.
///
/// Shutdown: `shutdown` waits for its handlers and its outstanding work. If it has none, it takes
/// more only from the executor's own tasks, and logs and destroys other handlers. `shutdown_now`
/// and the destructor abort the operations of its `asio_stream`s, and destroy the handlers that
/// still wait for Asio's own timers and sockets.
class asio_executor {
  using blocking_t = boost::asio::execution::blocking_t;
  using outstanding_work_t = boost::asio::execution::outstanding_work_t;

 public:
  explicit asio_executor(executor& base) : queue_(std::make_shared<detail::handler_queue>(base)) {}

  /// A new one on the calling task's executor. Throws `std::logic_error` outside of any.
  [[nodiscard]] static asio_executor current() {
    return {std::make_shared<detail::handler_queue>(), false, false};
  }

  asio_executor(const asio_executor& other) noexcept
      : asio_executor(other.queue_, other.never_blocks_, other.is_tracked_) {}
  asio_executor(asio_executor&& other) noexcept = default;
  asio_executor& operator=(asio_executor other) noexcept {
    std::swap(queue_, other.queue_);
    std::swap(never_blocks_, other.never_blocks_);
    std::swap(is_tracked_, other.is_tracked_);
    return *this;
  }
  ~asio_executor() {
    if (is_tracked_ && queue_ != nullptr) queue_->remove_expected_work();
  }

  bool operator==(const asio_executor&) const noexcept = default;

  /// Whether the caller is one of its handlers.
  [[nodiscard]] bool running_in_this_thread() const noexcept { return queue_->is_current(); }

  // The rest is for Asio to call.

  template <std::invocable F>
  void execute(F&& function) const {
    if (!never_blocks_ && running_in_this_thread()) {
      std::decay_t<F> owned(std::forward<F>(function));
      std::move(owned)();
      return;
    }
    auto* const queued = new detail::queued_function<std::decay_t<F>>(std::forward<F>(function));
    if (!queue_->post(*queued)) delete queued;
  }

  [[nodiscard]] boost::asio::execution_context& query(
      boost::asio::execution::context_t /*property*/) const {
    return static_cast<detail::asio_loop&>(queue_->guest(&detail::asio_loop::make));
  }
  [[nodiscard]] blocking_t query(blocking_t /*property*/) const noexcept {
    return never_blocks_ ? blocking_t(blocking_t::never) : blocking_t(blocking_t::possibly);
  }
  [[nodiscard]] outstanding_work_t query(outstanding_work_t /*property*/) const noexcept {
    return is_tracked_ ? outstanding_work_t(outstanding_work_t::tracked)
                       : outstanding_work_t(outstanding_work_t::untracked);
  }

  [[nodiscard]] asio_executor require(blocking_t::never_t /*property*/) const noexcept {
    return {queue_, true, is_tracked_};
  }
  [[nodiscard]] asio_executor require(blocking_t::possibly_t /*property*/) const noexcept {
    return {queue_, false, is_tracked_};
  }
  [[nodiscard]] asio_executor require(outstanding_work_t::tracked_t /*property*/) const noexcept {
    return {queue_, never_blocks_, true};
  }
  [[nodiscard]] asio_executor require(outstanding_work_t::untracked_t /*property*/) const noexcept {
    return {queue_, never_blocks_, false};
  }

 private:
  friend detail::asio_executor_access;

  asio_executor(std::shared_ptr<detail::handler_queue> queue, bool never_blocks,
                bool is_tracked) noexcept
      : queue_(std::move(queue)), never_blocks_(never_blocks), is_tracked_(is_tracked) {
    if (is_tracked_ && queue_ != nullptr) queue_->add_expected_work();
  }

  std::shared_ptr<detail::handler_queue> queue_;
  bool never_blocks_ = false;
  bool is_tracked_ = false;
};

namespace detail {

struct asio_executor_access {
  /// Null if it is moved from.
  static const std::shared_ptr<handler_queue>& queue(const asio_executor& of) noexcept {
    return of.queue_;
  }
};

}  // namespace detail
}  // namespace weft
