#pragma once

#include "reactor/reactor.hpp"

namespace weft::detail {

/// The backend without a ring: every operation on a socket waits for readiness.
class epoll_reactor final : public reactor {
 public:
  explicit epoll_reactor(poller_host& host)
      : reactor(host, false), may_be_watched_(host.threads() == polled_by::any_callers) {
    watched_.add_wake_fd(wake_fd_.get());
  }

  [[nodiscard]] io::backend kind() const noexcept override { return io::backend::epoll; }

 private:
  void submit(io_operation& fresh) noexcept override { watch(fresh); }

  void run(timeout limit) noexcept override {
    if (limit != no_wait || !watched_.empty() || may_be_watched_) serve_watched(limit);
  }

  /// Then even an event that nobody waits for must be taken, or `event_descriptor` stays readable.
  bool may_be_watched_;
};

}  // namespace weft::detail
