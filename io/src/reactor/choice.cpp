// Which backend a new reactor gets.

#include <atomic>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include <weft/io/backend.hpp>
#include <weft/sync_wait.hpp>

#include "reactor/epoll_reactor.hpp"
#include "reactor/uring_reactor.hpp"

namespace weft::detail {
namespace {

/// An environment variable. An empty one counts as unset.
class setting {
 public:
  explicit setting(const char* name) noexcept : name_(name) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): weft never changes the environment.
    if (const char* const value = std::getenv(name)) value_ = value;
  }

  [[nodiscard]] std::string_view value() const noexcept { return value_; }

  [[noreturn]] void refuse(std::string_view expected) const {
    throw std::invalid_argument(describe_call(name_, "must be ") + std::string(expected) +
                                ", but is '" + std::string(value_) + "'");
  }

 private:
  const char* name_;
  std::string_view value_;
};

std::optional<io::backend> forced_backend() {
  const setting backend("WEFT_IO_BACKEND");
  if (backend.value().empty()) return std::nullopt;
  for (const io::backend each : {io::backend::io_uring, io::backend::epoll}) {
    if (backend.value() == to_string(each)) return each;
  }
  backend.refuse("io_uring or epoll");
}

ring_mode best_ring_mode(const poller_host& host) {
  const setting mode("WEFT_IO_RING_MODE");
  if (mode.value() == "plain") return ring_mode::plain;
  if (mode.value() == "coop") return ring_mode::coop;
  if (!mode.value().empty() && mode.value() != "defer") mode.refuse("defer, coop or plain");
  // The watchdog must be able to reap a stuck worker's ring, which a deferring one forbids.
  return is_exclusive(host.threads()) ? ring_mode::defer : ring_mode::coop;
}

unsigned ring_entries() {
  const setting entries("WEFT_IO_RING_ENTRIES");
  const std::string_view text = entries.value();
  if (text.empty()) return ring_options().entries;
  unsigned count = 0;
  const char* const end = std::to_address(text.end());
  const std::from_chars_result parsed = std::from_chars(std::to_address(text.begin()), end, count);
  if (parsed.ptr != end || count < 8 || count > 4096) entries.refuse("a number from 8 to 4096");
  return count;
}

std::unique_ptr<poller> make_reactor(poller_host& host) {
  const std::optional<io::backend> forced = forced_backend();
  // A ring's completions would interrupt the blocking calls that those threads make in between.
  if (forced == io::backend::epoll || host.threads() == polled_by::any_callers) {
    return std::make_unique<epoll_reactor>(host);
  }
  try {
    const ring_options options{.best_mode = best_ring_mode(host),
                               .entries = ring_entries(),
                               .is_for_other_thread = !host.is_current_thread()};
    return std::make_unique<uring_reactor>(host, options);
  } catch (const std::system_error& refusal) {
    if (forced.has_value()) {
      throw std::system_error(refusal.code(),
                              "weft: WEFT_IO_BACKEND is io_uring, but no ring can be made");
    }
    auto fallback = std::make_unique<epoll_reactor>(host);
    static std::atomic<bool> has_warned{false};  // Relaxed: it publishes nothing.
    if (!has_warned.exchange(true, std::memory_order_relaxed)) {
      log_io_warning("using epoll, since no io_uring can be made", refusal.code().message());
    }
    return fallback;
  }
}

task<io::backend> backend_of_new_executor() { co_return reactor::current().kind(); }

}  // namespace

reactor& reactor::current() { return static_cast<reactor&>(current_poller(&make_reactor)); }

}  // namespace weft::detail

namespace weft::io {

backend current_backend() {
  if (detail::this_thread.home != nullptr) return detail::reactor::current().kind();
  return sync_wait(detail::backend_of_new_executor());
}

std::string_view to_string(backend which) noexcept {
  return which == backend::io_uring ? "io_uring" : "epoll";
}

}  // namespace weft::io
