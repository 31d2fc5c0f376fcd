#pragma once

// An Asio operation that a task waits for.
//
//   A1. Its initiation, its intermediate handlers and its cancellation all run on one strand. That
//       is the I/O object's `asio_executor`, or a new strand on the I/O object's executor, so a
//       strand of the user's own still guards it. Where that executor shows only during the
//       initiation, the initiation runs in the task.
//   A2. The wait ends when both the initiation and the handler have been called or destroyed.
//       Nothing of the Asio context is kept beyond that, since it may be in its destructor.
//   A3. Asio forgets a cancellation that comes between two steps of a composed operation. So after
//       a stop, each step that asks for its executor has the signal emitted again.
//   A4. A stop that comes before the context has run the initiation ends the wait at once, since
//       nobody may be running that context.

#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/post.hpp>

#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>

#include <weft/asio/detail/context_watch.hpp>
#include <weft/asio/detail/operation_executor.hpp>
#include <weft/coro/detail/wait.hpp>

namespace weft::detail {

// NOLINTBEGIN(bugprone-unchecked-optional-access): the steps above come in a fixed order.

/// `Strand` is `asio_executor` or `any_io_executor`.
template <class Strand>
class awaited_operation : public std::enable_shared_from_this<awaited_operation<Strand>> {
 public:
  /// Held by the initiation, by the handler (A2) and while the signal is emitted. One that is moved
  /// from can still be asked.
  class share {
   public:
    explicit share(awaited_operation& operation) noexcept : operation_(&operation) {}
    share(share&& other) noexcept
        : operation_(other.operation_), is_held_(std::exchange(other.is_held_, false)) {}
    share& operator=(share&& other) noexcept {
      share taken(std::move(other));
      std::swap(operation_, taken.operation_);
      std::swap(is_held_, taken.is_held_);
      return *this;
    }
    ~share() { release(); }

    void release() noexcept {
      if (std::exchange(is_held_, false)) operation_->release();
    }
    awaited_operation* operator->() const noexcept { return operation_; }

   private:
    awaited_operation* operation_;
    bool is_held_ = true;
  };

  /// `watch` is that of the operation's executor, if that is known.
  awaited_operation(wait& waiting, std::shared_ptr<context_watch> watch) noexcept
      : wait_(waiting), watch_(std::move(watch)) {}

  // The task calls one of these two, or `strand`, before the initiation.

  /// For an operation on an Asio context.
  template <class Call, class Initiation>
  void post_initiation(const Call& call, Initiation initiation) {
    const std::lock_guard guard(lock_);
    is_initiation_posted_ = true;
    if_context_alive([&] {
      choose_strand(call.executor());  // A copy of a strand must not outlive the context.
      // An `asio::strand` would keep what the executor below it refuses.
      if (!is_refused_) net::post(*strand_, std::move(initiation));
    });
  }

  /// True for the first to ask after `post_initiation`, who must run or drop it (A4). The context
  /// cannot end during `on_claim`, since it would have to ask too.
  template <class OnClaim>
  bool claim_initiation(OnClaim on_claim) noexcept {
    const std::lock_guard guard(lock_);
    if (!std::exchange(is_initiation_posted_, false)) return false;
    on_claim();
    return true;
  }

  /// For one whose executor is yet to show, and may never.
  void fall_back_on_home() {
    home_.emplace(asio_executor::current());
    hold(asio_executor_access::queue(*home_));
  }

  /// The strand, which the first call makes on `candidate`.
  template <class Executor>
  Strand strand(const Executor& candidate) {
    const std::lock_guard guard(lock_);
    if (!strand_.has_value()) choose_strand(candidate);
    if (is_stopping_) post_signal();
    return *strand_;
  }

  [[nodiscard]] net::cancellation_slot slot() noexcept { return signal_.slot(); }

  /// For the task, after the initiation is on its way. See `stop_token_for_caller`.
  [[nodiscard]] std::stop_token stop_token_of_executor() noexcept {
    const std::lock_guard guard(lock_);
    return held_ != nullptr ? held_->stop_token_for_caller() : std::stop_token();
  }

  void stop() noexcept {
    const std::lock_guard guard(lock_);
    is_stopping_ = true;
    if (shares_ == 0) return;
    if (!strand_.has_value()) choose_strand(unknown_executor());
    post_signal();
  }

 private:
  template <class Executor>
  void choose_strand(const Executor& candidate) {
    if constexpr (std::is_same_v<Executor, asio_executor>) {
      hold(asio_executor_access::queue(candidate));
      strand_.emplace(net::prefer(candidate, net::execution::blocking_t::possibly));
    } else if constexpr (std::is_same_v<Strand, asio_executor> || !io_executor<Executor>) {
      strand_.emplace(*home_);
    } else {
      const net::any_io_executor& erased = candidate;
      if (const auto* const own = target_of<asio_executor>(erased)) return choose_strand(*own);
      if (watch_ == nullptr) watch_ = watch_of(erased);
      strand_.emplace(net::make_strand(erased));
      hold(queue_below(erased));
    }
  }

  /// Tells `queue`, instead of the last one, that a task waits for it.
  void hold(std::shared_ptr<handler_queue> queue) noexcept {
    is_refused_ = queue != nullptr && !queue->add_waiting_task();
    if (is_refused_) queue = nullptr;
    held_.swap(queue);
    if (queue != nullptr) queue->remove_waiting_task();
  }

  template <class Use>
  void if_context_alive(Use use) {
    if (watch_ == nullptr) return use();
    watch_->if_alive([&](context_watch::listeners& /*all*/) { use(); });
  }

  void post_signal() noexcept {
    if (std::exchange(is_signal_posted_, true)) return;
    if_context_alive([this] {
      net::post(*strand_, [self = this->shared_from_this()] { self->emit_signal(); });
    });
  }

  void emit_signal() {
    std::unique_lock guard(lock_);
    if (shares_ == 0) return;
    ++shares_;
    guard.unlock();  // The slot may take a lock, under which another thread asks for the strand.
    const share emitting(*this);
    signal_.emit(net::cancellation_type::terminal);
    const std::lock_guard again(lock_);
    is_signal_posted_ = false;
  }

  void release() noexcept {
    {
      const std::lock_guard guard(lock_);
      if (--shares_ > 0) return;
      signal_.slot().clear();
      strand_.reset();
      hold(nullptr);
    }
    wait_.complete();
  }

  wait& wait_;
  std::recursive_mutex lock_;  // Guards the rest. A post may destroy its handler.
  int shares_ = 2;
  bool is_initiation_posted_ = false;
  bool is_refused_ = false;
  bool is_stopping_ = false;
  bool is_signal_posted_ = false;
  net::cancellation_signal signal_;
  std::optional<Strand> strand_;
  std::optional<asio_executor> home_;
  std::shared_ptr<context_watch> watch_;
  std::shared_ptr<handler_queue> held_;
};

// NOLINTEND(bugprone-unchecked-optional-access)

}  // namespace weft::detail
