#include <unistd.h>

#include <csignal>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include <weft/detail/signal_mask.hpp>
#include <weft/io/descriptor.hpp>
#include <weft/io/signal_set.hpp>
#include <weft/thread_pool.hpp>

#include "signals/signal_listener.hpp"
#include "single_step.hpp"
#include "transfer.hpp"

namespace weft::detail {
namespace {

sigset_t set_of(std::initializer_list<int> numbers) {
  if (numbers.size() == 0) throw std::invalid_argument("weft: a signal_set needs a signal");
  sigset_t signals{};
  for (const int number : numbers) {
    // A handler that returns from a fault meets it again.
    const bool is_fault =
        number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL;
    // sigaddset knows the range, and what the C library keeps.
    if (is_fault || number == SIGKILL || number == SIGSTOP || sigaddset(&signals, number) != 0) {
      throw std::invalid_argument("weft: a signal_set cannot wait for signal " +
                                  std::to_string(number));
    }
  }
  return signals;
}

bool is_any_blocked(const sigset_t& signals) noexcept {
  sigset_t blocked = inheritable_signal_mask();
  sigandset(&blocked, &blocked, &signals);
  return sigisemptyset(&blocked) == 0;
}

std::pair<io::descriptor, io::descriptor> make_queue() {
  auto ends = io::descriptor::pipe();
  check_result(set_non_blocking(ends.second.native_handle(), true), "signal_set");
  return ends;
}

class signal_step : public transfer {
 public:
  signal_step(descriptor_state* queue, std::span<std::byte> /*room*/) noexcept
      : transfer(queue, "signal_set::wait", sides::reading) {}

  io_request next() noexcept { return read(std::span(&number_, 1)); }
  /// The end of the pipe is the end of the set.
  status check(int result) const noexcept { return transfer::check(result == 0 ? -EBADF : result); }
  [[nodiscard]] int take(int /*result*/) const noexcept { return std::to_integer<int>(number_); }

 private:
  std::byte number_{};
};

}  // namespace

class signal_subscription {
 public:
  explicit signal_subscription(const sigset_t& signals) : signals_(signals) {
    if (!is_any_blocked(signals_)) return;
    const auto unblock = [this] {
      block_signals_on_this_thread();
      ::pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
    };
    receiver_.emplace(thread_pool_options{.core_threads = 1,
                                          .name = "weft-signals",
                                          .thread_factory = thread_options{.on_start = unblock}});
    receiver_->prestart();
  }

  /// Takes in what `raise` has left pending on a calling thread that blocks it.
  void take_pending_signals() const noexcept {
    if (!receiver_.has_value()) return;
    const signal_mask_guard unblocked(SIG_UNBLOCK, signals_);
  }

  [[nodiscard]] const shared_descriptor& queue() const noexcept {
    return handle_access::state(queue_.first);
  }

 private:
  sigset_t signals_;
  std::pair<io::descriptor, io::descriptor> queue_ = make_queue();
  signal_listener listener_{signals_, queue_.second.native_handle()};
  /// An idle thread for the handler to run on, where the program's own block a signal. Their masks
  /// could not be put back from another thread, and their children would inherit the change.
  std::optional<thread_pool> receiver_;
};

}  // namespace weft::detail

namespace weft::io {

signal_set::signal_set(std::initializer_list<int> numbers)
    : subscription_(std::make_unique<detail::signal_subscription>(detail::set_of(numbers))) {}

signal_set::signal_set(signal_set&& other) noexcept = default;
signal_set& signal_set::operator=(signal_set&& other) noexcept = default;
signal_set::~signal_set() = default;

detail::io_task<int> signal_set::wait() {
  if (subscription_ != nullptr) subscription_->take_pending_signals();
  return detail::selectable_step<detail::signal_step>(
      subscription_ != nullptr ? subscription_->queue() : nullptr);
}

}  // namespace weft::io
