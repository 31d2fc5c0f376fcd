#include "engine.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <new>
#include <utility>

#include <weft/io/detail/pieces.hpp>

namespace weft::detail {
namespace {

constexpr std::size_t record_size = SSL3_RT_MAX_PLAIN_LENGTH;
/// Enough for the header, nonce and tag of a record, so that the output grows once.
constexpr std::size_t record_overhead = 32;

tls_engine& engine_of(BIO* memory) noexcept {
  return *static_cast<tls_engine*>(BIO_get_data(memory));
}

/// Copies the start of `pieces`, from byte `offset` on, to fill `room`.
void gather(std::span<const iovec> pieces, std::size_t offset, std::span<std::byte> room) noexcept {
  for (const iovec& each : pieces) {
    const std::size_t skipped = std::min(offset, each.iov_len);
    const std::size_t size = std::min(each.iov_len - skipped, room.size());
    std::ranges::copy(bytes_of(each).subspan(skipped, size), room.begin());
    offset -= skipped;
    room = room.subspan(size);
    if (room.empty()) return;
  }
}

}  // namespace

// OpenSSL's own memory BIOs would copy each byte once more, and keep their buffers.
const BIO_METHOD* tls_engine::memory_method() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* const made = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "weft");
    check_openssl(made != nullptr);
    BIO_meth_set_read_ex(made, read_input);
    BIO_meth_set_write_ex(made, write_output);
    BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) -> long {
      return command == BIO_CTRL_FLUSH ? 1 : 0;
    });
    return made;
  }();
  return method;
}

int tls_engine::read_input(BIO* self, char* room, std::size_t size, std::size_t* count) noexcept {
  std::span<const std::byte>& input = engine_of(self).input_;
  BIO_clear_retry_flags(self);
  *count = std::min(size, input.size());
  if (*count == 0) {
    BIO_set_retry_read(self);
    return 0;
  }
  std::memcpy(room, input.data(), *count);
  input = input.subspan(*count);
  return 1;
}

int tls_engine::write_output(BIO* self, const char* bytes, std::size_t size,
                             std::size_t* count) noexcept try {
  BIO_clear_retry_flags(self);
  engine_of(self).output_.append(bytes, size);
  *count = size;
  return 1;
} catch (const std::bad_alloc&) {
  return 0;
}

tls_engine::tls_engine(openssl_ptr<SSL> connection) : connection_(std::move(connection)) {
  BIO* const memory = own(BIO_new(memory_method())).release();
  BIO_set_data(memory, this);
  BIO_set_init(memory, 1);
  SSL_set_bio(native(), memory, memory);
}

tls_engine::~tls_engine() {
  // Otherwise OpenSSL marks the session as unfit to resume, as only TLS 1.0 demanded.
  if (!failure_.code) SSL_set_shutdown(native(), SSL_SENT_SHUTDOWN);
}

template <class Call>
tls_engine::step tls_engine::attempt(Call call) noexcept {
  if (!failure_.code) {
    take_openssl_error();  // Another library may have left one, which would pass for ours.
    std::size_t count = 0;
    const int result = call(count);
    if (result > 0) return {.count = count};
    const int error = SSL_get_error(native(), result);
    if (error == SSL_ERROR_WANT_READ) return {.next = need::input};
    if (error != SSL_ERROR_ZERO_RETURN) {
      failure_ = diagnose(native(), first_input_);
    } else if (SSL_in_init(native()) == 1) {
      failure_ = {tls::errc::refused_by_peer, "it sent close_notify in the middle of a handshake"};
    } else {
      return {};
    }
  }
  return {.next = need::failed, .failure = failure_};
}

tls_engine::step tls_engine::handshake() noexcept {
  step tried = attempt([this](std::size_t&) { return SSL_do_handshake(native()); });
  if (tried.next == need::input && !output_.empty()) tried.next = need::output;
  return tried;
}

tls_engine::step tls_engine::read(std::span<std::byte> room) noexcept {
  const std::size_t output_before = output_.size();
  std::size_t total = 0;
  step tried;
  do {  // One record at a time.
    const bool is_drained = input_.empty() && SSL_has_pending(native()) == 0 && !failure_.code &&
                            (SSL_get_shutdown(native()) & SSL_RECEIVED_SHUTDOWN) == 0;
    tried = is_drained ? step{.next = need::input} : attempt([&](std::size_t& count) {
      return SSL_read_ex(native(), &room[total], room.size() - total, &count);
    });
    total += tried.count;
  } while (tried.count != 0 && total < room.size());

  // Such as a refusal to renegotiate. Unsent, these would pile up for as long as the peer asks.
  if (output_.size() > output_before) owes_reply_ = true;
  if (total != 0) return {.count = total};  // An end or a failure shows again at the next call.
  if (tried.next == need::input && owes_reply_) tried.next = need::output;
  return tried;
}

tls_engine::step tls_engine::write(std::span<iovec> pieces) noexcept {
  if (!failure_.code && (SSL_get_shutdown(native()) & SSL_SENT_SHUTDOWN) != 0) {
    return {.next = need::failed,
            .failure = {{EPIPE, std::system_category()}, "after shutdown_write"}};
  }
  std::size_t size = 0;
  for (auto each = pieces.begin(); each != pieces.end() && size < most_written; ++each) {
    size = std::min(size + each->iov_len, most_written);
  }
  try {
    output_.reserve(output_.size() + size + ((size / record_size + 1) * record_overhead));
  } catch (const std::bad_alloc&) {
    return {.next = need::failed, .failure = {.code = {ENOMEM, std::system_category()}}};
  }

  // Small pieces share a record.
  std::array<std::byte, record_size> joined;
  for (std::size_t total = 0; total < size;) {
    const std::span<std::byte> room = std::span(joined).first(std::min(size - total, record_size));
    const bool is_in_first = total + room.size() <= pieces.front().iov_len;
    if (!is_in_first) gather(pieces, total, room);
    const std::byte* const start = is_in_first ? &bytes_of(pieces.front())[total] : room.data();
    const step tried = attempt(
        [&](std::size_t& count) { return SSL_write_ex(native(), start, room.size(), &count); });
    if (tried.count == 0) return total != 0 ? step{.count = total} : tried;
    total += tried.count;
  }
  return {.count = size};
}

tls_engine::step tls_engine::notify_close() noexcept {
  return attempt([this](std::size_t&) {
    // A second call would read, and drop what it finds.
    if ((SSL_get_shutdown(native()) & SSL_SENT_SHUTDOWN) != 0) return 1;
    // It refuses while a message such as a session ticket has come only in part.
    if (const int result = SSL_do_handshake(native()); result <= 0) return result;
    return SSL_shutdown(native()) < 0 ? -1 : 1;
  });
}

void tls_engine::give_input(std::span<const std::byte> bytes) noexcept {
  input_ = bytes;
  // These fit in the string itself, so it does not allocate.
  first_input_.append(reinterpret_cast<const char*>(bytes.data()),
                      std::min(bytes.size(), SSL3_RT_HEADER_LENGTH - first_input_.size()));
}

void tls_engine::take_output(std::string& outgoing) {
  if (outgoing.empty()) {
    outgoing.swap(output_);
  } else {
    outgoing += output_;
    output_.clear();
  }
  owes_reply_ = false;
}

}  // namespace weft::detail
