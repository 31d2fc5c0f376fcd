#pragma once

// A `tls_engine` on a transport. The reader and the writer may run on different threads.
//
//   T1. The engine is used only under `lock_`, which is never held across a wait.
//   T2. Either side may need input. The first to do so reads the transport, and the other waits for
//       that read to end. Both then try again.
//   T3. Either side may have output. Whoever holds `sending_` sends all that there is, in order.
//   T4. Records belong to the connection, not to a call. So a cancelled call leaves what it had
//       read for the next, and what it had not sent for the next sender.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include <weft/coro/detail/countdown.hpp>
#include <weft/coro/detail/futex_mutex.hpp>
#include <weft/coro/mutex.hpp>
#include <weft/io/any_stream.hpp>

#include "engine.hpp"

namespace weft::detail {

class tls_connection final : public stream_state {
 public:
  /// `context` is what the callbacks of `connection` use. `host` is empty on a server.
  tls_connection(std::shared_ptr<void> context, openssl_ptr<SSL> connection,
                 io::any_stream transport, std::string host);

  /// Before any other call.
  task<> handshake();

  [[nodiscard]] std::string name() const override;
  task<std::size_t> read(std::span<std::byte> room) override;
  task<std::size_t> write(std::span<iovec> pieces) override;
  task<> shutdown_write() override;

  /// Until `take_back`, an owner that ends inside `handler` with no call pending leaves it open,
  /// for `serve` to close once it knows how the handler has ended. Relaxed: no other thread has it
  /// yet.
  void lend(const stop_node& handler) noexcept {
    lent_to_.store(&handler, std::memory_order_relaxed);
  }
  /// Whether the owner has ended, so that the caller owns it now.
  bool take_back() noexcept;
  void release() noexcept override;

  /// Gives `look(engine)`.
  template <class Look>
  auto inspect(Look look) {
    const lock_guard lock(lock_);
    return look(std::as_const(engine_));
  }
  [[nodiscard]] const io::any_stream& transport() const noexcept { return transport_; }

 private:
  class receiving_turn;

  enum class writer : std::uint8_t {
    even,
    behind,  ///< A write has left records unsent, and has said so.
    broken,  ///< The same, but its exception could not, so the caller might repeat those bytes.
  };

  /// Repeats `attempt(engine)`, and sends and receives for it, until it is done or fails.
  template <class Attempt>
  task<std::size_t> drive(const char* call, bool is_transfer, Attempt attempt);
  /// Under `lock_`. If the other side has it, await `receive_ended_`.
  bool take_receiving_turn() noexcept;
  std::span<std::byte> room_for_input(bool is_inside_record);
  task<> send();
  task<> await_peers_end();
  task<> linger();
  task<> close_in_order();

  task<> prepare_close() override;
  void abort_pending() noexcept override;
  void dispose() noexcept override {}

  std::shared_ptr<void> context_;
  io::any_stream transport_;
  std::string host_;
  std::atomic<const stop_node*> lent_to_{nullptr};

  futex_mutex lock_;
  tls_engine engine_;
  bool is_receiving_ = false;               // Guarded by `lock_`.
  bool is_closing_ = false;                 // The same.
  bool expects_tickets_ = false;            // The same.
  bool has_waiter_ = false;                 // The same.
  countdown receive_ended_{"TLS read", 1};  // Changes under `lock_`.

  // Guarded by `is_receiving_`.
  std::unique_ptr<std::byte[]> incoming_;  // NOLINT(modernize-avoid-c-arrays): not zeroed.
  std::size_t incoming_size_ = 0;
  std::size_t message_size_ = 0;  // The last read, and those before it that filled their buffer.
  bool was_filled_ = false;

  mutex sending_;
  std::string outgoing_;          // Guarded by `sending_`.
  writer writer_ = writer::even;  // Guarded by the writing side.
};

}  // namespace weft::detail
