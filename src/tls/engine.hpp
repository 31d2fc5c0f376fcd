#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include <weft/tls/errors.hpp>

#include "diagnosis.hpp"
#include "openssl.hpp"

namespace weft::detail {

/// One `SSL` that reads and writes memory. It does no I/O and takes no lock.
class tls_engine {
 public:
  /// The most that one `write` takes: four records, which then leave in one system call.
  static constexpr std::size_t most_written = 4 * std::size_t{SSL3_RT_MAX_PLAIN_LENGTH};

  enum class need : std::uint8_t {
    nothing,  ///< It is done.
    input,    ///< `give_input`, and try again.
    output,   ///< Send what `take_output` gives, and try again.
    failed,   ///< See `failure`.
  };

  struct step {
    need next = need::nothing;
    std::size_t count = 0;
    tls_failure failure = {};
  };

  explicit tls_engine(openssl_ptr<SSL> connection);
  tls_engine(const tls_engine&) = delete;
  tls_engine& operator=(const tls_engine&) = delete;
  ~tls_engine();

  // What these leave as output when they are done is the caller's to send. After a failure of the
  // protocol they all fail in the same way.

  step handshake() noexcept;
  /// A count of zero is the peer's `close_notify`.
  step read(std::span<std::byte> room) noexcept;
  step write(std::span<iovec> pieces) noexcept;
  step notify_close() noexcept;

  /// `bytes` must stay as they are until the next `need::input`.
  void give_input(std::span<const std::byte> bytes) noexcept;
  /// Appends it to `outgoing`.
  void take_output(std::string& outgoing);

  [[nodiscard]] bool has_failed() const noexcept { return static_cast<bool>(failure_.code); }
  [[nodiscard]] bool was_refused() const noexcept {
    return failure_.code == tls::errc::refused_by_peer;
  }
  [[nodiscard]] bool has_output() const noexcept { return !output_.empty(); }
  [[nodiscard]] bool has_had_input() const noexcept { return !first_input_.empty(); }
  /// Whether it holds the start of a record, whose rest is probably on its way.
  [[nodiscard]] bool is_inside_record() const noexcept { return SSL_has_pending(native()) == 1; }
  [[nodiscard]] SSL* native() const noexcept { return connection_.get(); }

 private:
  static const BIO_METHOD* memory_method();
  static int read_input(BIO* self, char* room, std::size_t size, std::size_t* count) noexcept;
  static int write_output(BIO* self, const char* bytes, std::size_t size,
                          std::size_t* count) noexcept;

  /// `call(count)` makes one call of OpenSSL, and returns its result.
  template <class Call>
  step attempt(Call call) noexcept;

  openssl_ptr<SSL> connection_;
  std::span<const std::byte> input_;
  std::string output_;
  std::string first_input_;  // A few bytes, which tell what a peer speaks that is not TLS.
  bool owes_reply_ = false;  // The peer may be waiting for some of the output.
  tls_failure failure_;
};

}  // namespace weft::detail
