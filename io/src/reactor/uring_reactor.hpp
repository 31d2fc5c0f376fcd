#pragma once

// The io_uring backend.
//
//   U1. Operations and cancellations queue in a list, and enter the ring in one batch in `run`. So
//       a full ring is nobody's error.
//   U2. An entry's `user_data` is its operation's address. A cancellation enters the ring only
//       while that operation is unreaped, and the kernel takes entries in order, so it cannot hit
//       a later operation at the same address.
//   U3. What must wait for readiness does so in the `readiness_set`, whose descriptor the ring
//       polls. That includes a send which finds no room: the ring's own poll also fires for a peer
//       that has half-closed, and would retry until it has to block a kernel thread. It also
//       includes the arms of a `select`, since what the ring has read cannot be undone.
//   U4. `wake_fd_` is polled, not read, so no kernel write is pending when the ring is closed.

#include <memory>

#include "reactor/reactor.hpp"
#include "reactor/ring.hpp"

namespace weft::detail {

class uring_reactor final : public reactor {
 public:
  uring_reactor(poller_host& host, ring_options options);
  ~uring_reactor() override;

  [[nodiscard]] io::backend kind() const noexcept override { return io::backend::io_uring; }

 private:
  void submit(io_operation& fresh) noexcept override;
  void cancel_submitted(io_operation& stopping) noexcept override;
  void run(timeout limit) noexcept override;

  bool fill(bool will_sleep) noexcept;
  bool keep_polling(int fd, std::uint64_t mark, bool& is_polled) noexcept;
  void stop_polling() noexcept;
  void prepare(io_uring_sqe& entry, const io_request& request) const noexcept;
  void enter(timeout limit) noexcept;
  bool reap() noexcept;
  void on_completion(io_operation& completed, int result) noexcept;

  bool is_ring_borrowed_;
  std::unique_ptr<ring> ring_;
  operation_list queue_;
  bool polls_wake_fd_ = false;
  bool polls_watched_ = false;
};

}  // namespace weft::detail
