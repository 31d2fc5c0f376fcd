#pragma once

// What the TLS contenders have in common: their settings, their traffic and its checks.

#include <cstddef>
#include <span>
#include <string>

struct ssl_ctx_st;
struct ssl_st;

namespace bench {

inline constexpr const char* tls_host_name = "localhost";

/// The client sends a request, and the server answers once it has read all of it.
struct tls_traffic {
  std::size_t request_bytes = 64;
  std::size_t reply_bytes = 64;
  /// The most that one call writes.
  std::size_t write_bytes = std::size_t{1} << 20U;
  /// The size of the buffer that each end reads into.
  std::size_t read_bytes = 1024;
  /// Whether a client that reconnects resumes its session.
  bool resumes = false;
};

/// As PEM: a P-256 certificate for `tls_host_name`, its key, and the root that signed it.
struct tls_keys {
  std::string chain;
  std::string key;
  std::string root;
};

const tls_keys& shared_tls_keys();

/// Allows only TLS 1.3 with AES-128-GCM and X25519, and has a server issue two tickets.
void pin_tls_settings(ssl_ctx_st* context);

/// Throws unless a client has agreed on those, verified the server, and resumed as it should.
void check_tls_handshake(ssl_st* connection, bool is_resumed);

/// One direction of a connection, which repeats a mebibyte of random bytes.
class byte_sequence {
 public:
  /// From 1 to `most` bytes.
  std::span<const char> next(std::size_t most);
  /// Throws unless `got` comes next.
  void expect(std::span<const char> got);

 private:
  std::size_t offset_ = 0;
};

/// Serves on one thread of its own, until it is destroyed.
class tls_server_end {
 public:
  tls_server_end() = default;
  tls_server_end(const tls_server_end&) = delete;
  tls_server_end& operator=(const tls_server_end&) = delete;
  virtual ~tls_server_end() = default;

  /// On 127.0.0.1.
  [[nodiscard]] virtual int port() const = 0;
};

/// Some clients on one thread. Each call has all of them act at once, and waits for them.
class tls_client_end {
 public:
  tls_client_end() = default;
  tls_client_end(const tls_client_end&) = delete;
  tls_client_end& operator=(const tls_client_end&) = delete;
  virtual ~tls_client_end() = default;

  /// Connects, and makes one request.
  virtual void connect() = 0;
  virtual void request(int times) = 0;
  /// Exchanges `close_notify`, closes, and does as `connect`.
  virtual void reconnect(int times) = 0;
};

}  // namespace bench
