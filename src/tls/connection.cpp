#include "connection.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <chrono>

#include <weft/coro/sleep.hpp>
#include <weft/coro/yield.hpp>
#include <weft/io/detail/tcp_transport.hpp>
#include <weft/io/detail/write_out.hpp>
#include <weft/tls/errors.hpp>

namespace weft::detail {
namespace {

// A pending read holds its buffer. So unless more is on its way, a connection waits with one that
// would have held its last message, up to one record.
constexpr std::size_t least_idle_input = 2048;
constexpr std::size_t most_idle_input = SSL3_RT_MAX_PLAIN_LENGTH + 1024;
constexpr std::size_t busy_input_size = tls_engine::most_written + 1024;
/// A larger output buffer is freed once it is sent.
constexpr std::size_t most_kept_output = 512;

constexpr auto unawaited_send_limit = std::chrono::milliseconds(100);

constexpr const char* broken_write = "an earlier write failed part of the way";

tls_engine::step refusal(int code, const char* cause) noexcept {
  return {.next = tls_engine::need::failed, .failure = {{code, std::system_category()}, cause}};
}

}  // namespace

/// Ends the turn to read the transport (T2), however the task ends.
class tls_connection::receiving_turn {
 public:
  explicit receiving_turn(tls_connection& owner) noexcept : owner_(owner) {}
  receiving_turn(const receiving_turn&) = delete;
  receiving_turn& operator=(const receiving_turn&) = delete;
  ~receiving_turn() {
    const lock_guard lock(owner_.lock_);
    owner_.engine_.give_input(received);
    owner_.is_receiving_ = false;
    if (!received.empty()) owner_.expects_tickets_ = false;
    if (std::exchange(owner_.has_waiter_, false)) owner_.receive_ended_.subtract(1);
  }

  std::span<const std::byte> received;

 private:
  tls_connection& owner_;
};

tls_connection::tls_connection(std::shared_ptr<void> context, openssl_ptr<SSL> connection,
                               io::any_stream transport, std::string host)
    : context_(std::move(context)),
      transport_(std::move(transport)),
      host_(std::move(host)),
      engine_(std::move(connection)) {
  // Records are whole when they are sent, and a handshake's last would hold up the first request.
  try_set_no_delay(stream_access::state(transport_).get());
}

std::string tls_connection::name() const {
  return host_.empty() ? transport_.name() : host_ + " at " + transport_.name();
}

template <class Attempt>
task<std::size_t> tls_connection::drive(const char* call, bool is_transfer, Attempt attempt) {
  co_await cancellation_point();
  const stream_use errors(this, call, sides::none, is_transfer);
  for (;;) {
    tls_engine::step tried;
    bool has_turn = false;
    bool is_inside_record = false;
    {
      const lock_guard lock(lock_);
      tried = attempt(engine_);
      if (tried.next == tls_engine::need::input) {
        has_turn = take_receiving_turn();
        is_inside_record = engine_.is_inside_record();
      }
    }
    if (tried.next == tls_engine::need::nothing) co_return tried.count;

    status ended;
    if (tried.next == tls_engine::need::failed) {
      const char* const cause = tried.failure.cause;
      ended = errors.failure(tried.failure.code, 0, cause ? '(' + std::string(cause) + ")" : "");
    } else if (tried.next == tls_engine::need::output) {
      ended = co_await try_await(send());
    } else if (!has_turn) {
      ended = co_await try_await(receive_ended_.wait());
    } else {
      receiving_turn turn(*this);
      const std::span<std::byte> room = room_for_input(is_inside_record);
      status_or<std::size_t> read = co_await try_await(transport_.read_some(room));
      const std::size_t size = co_await propagate(read);
      message_size_ = (was_filled_ ? message_size_ : 0) + size;
      was_filled_ = size == room.size();
      turn.received = room.first(size);
      const char* const remark = is_transfer ? "" : "(it hung up)";
      if (size == 0) ended = errors.failure(tls::errc::truncated, 0, remark);
    }
    co_await propagate(ended);
  }
}

bool tls_connection::take_receiving_turn() noexcept {
  if (!std::exchange(is_receiving_, true)) return true;
  has_waiter_ = true;
  receive_ended_.reset(1);
  return false;
}

std::span<std::byte> tls_connection::room_for_input(bool is_inside_record) {
  const bool is_busy = was_filled_ || (is_inside_record && incoming_size_ == busy_input_size);
  const std::size_t size =
      is_busy ? busy_input_size
              : std::clamp(std::bit_ceil(message_size_ + 1), least_idle_input, most_idle_input);
  if (size != incoming_size_) {
    incoming_ = std::make_unique_for_overwrite<std::byte[]>(size);  // NOLINT(*-avoid-c-arrays)
    incoming_size_ = size;
  }
  return {incoming_.get(), size};
}

task<> tls_connection::send() {
  status_or<mutex::guard> locked = co_await try_await(sending_.lock());
  const mutex::guard turn = co_await propagate(locked);
  {
    const lock_guard lock(lock_);
    engine_.take_output(outgoing_);
  }
  status ended = co_await try_await(write_out(outgoing_, transport_));
  if (outgoing_.empty() && outgoing_.capacity() > most_kept_output) outgoing_.shrink_to_fit();
  co_await propagate(ended);
}

task<> tls_connection::handshake() {
  const auto attempt = [](tls_engine& engine) { return engine.handshake(); };
  status_or<std::size_t> ended = co_await try_await(drive("TLS handshake with", false, attempt));
  // No other call runs yet, so the engine needs no lock.
  SSL* const native = engine_.native();
  const bool ends_with_tickets = SSL_version(native) >= TLS1_3_VERSION;
  const bool is_only_tickets = ends_with_tickets && SSL_is_server(native) == 1;
  expects_tickets_ = ends_with_tickets && !is_only_tickets;
  status sent;
  if (ended.ok() && !is_only_tickets) {
    sent = co_await try_await(send());
  } else if (engine_.has_output()) {
    // Tickets, or an alert that says why. The peer is not waiting for either: it may be writing, or
    // have written and gone. Tickets that are left go out with the first write.
    [[maybe_unused]] const status tried =
        co_await try_await(with_timeout(send(), unawaited_send_limit));
  }
  co_await propagate(ended.take_status());
  co_await propagate(sent);
}

task<std::size_t> tls_connection::read(std::span<std::byte> room) {
  return drive("read", true, [this, room](tls_engine& engine) {
    return is_closing_ ? refusal(EBADF, "closed on this side") : engine.read(room);
  });
}

task<std::size_t> tls_connection::write(std::span<iovec> pieces) {
  status sent;
  if (writer_ == writer::behind) sent = co_await try_await(send());
  co_await propagate(sent);
  if (writer_ == writer::behind) writer_ = writer::even;

  const auto attempt = [this, pieces](tls_engine& engine) {
    if (is_closing_) return refusal(EBADF, "closed on this side");
    return writer_ == writer::broken ? refusal(EPIPE, broken_write) : engine.write(pieces);
  };
  status_or<std::size_t> sealed = co_await try_await(drive("write", true, attempt));
  const std::size_t count = co_await propagate(sealed);
  if (count == 0) co_return 0;

  writer_ = writer::broken;  // Until the caller is sure to learn the count.
  sent = co_await try_await(send());
  if (!sent.ok()) {
    sent = stream_use(this, "write", sides::none, true).with_progress(std::move(sent), count);
    if (progress_of(sent) == count) writer_ = writer::behind;
    co_await propagate(sent);
  }
  writer_ = writer::even;
  co_return count;
}

task<> tls_connection::shutdown_write() {
  const auto attempt = [this](tls_engine& engine) {
    return writer_ == writer::broken ? refusal(EPIPE, broken_write) : engine.notify_close();
  };
  status_or<std::size_t> sealed = co_await try_await(drive("shutdown_write", true, attempt));
  co_await propagate(sealed.take_status());
  status sent = co_await try_await(send());
  co_await propagate(sent);
  writer_ = writer::even;
}

/// It claims no side, since a reader may be pending (T2).
task<> tls_connection::await_peers_end() {
  std::array<std::byte, 1024> dropped;
  const auto attempt = [&dropped](tls_engine& engine) { return engine.read(dropped); };
  for (;;) {
    status_or<std::size_t> ended = co_await try_await(drive("close", true, attempt));
    const std::size_t size = co_await propagate(ended);
    if (size == 0) co_return;
  }
}

}  // namespace weft::detail
