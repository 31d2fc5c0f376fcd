#pragma once

#include "reactor/reactor.hpp"

namespace weft::detail {

/// The backend without a ring: every operation on a socket waits for readiness.
class epoll_reactor final : public reactor {
 public:
  explicit epoll_reactor(poller_host& host) : reactor(host, false) {
    watched_.add_wake_fd(wake_fd_.get());
  }

  [[nodiscard]] io::backend kind() const noexcept override { return io::backend::epoll; }

 private:
  void submit(io_operation& fresh) noexcept override { watch(fresh); }

  void run(timeout limit) noexcept override {
    if (limit != no_wait || !watched_.empty()) serve_watched(limit);
  }
};

}  // namespace weft::detail
