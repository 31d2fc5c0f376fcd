#pragma once

#include <memory>

#include <weft/io/any_stream.hpp>
#include <weft/io/tcp.hpp>

#include "options.hpp"

namespace http_service {

/// The service's side of TLS, behind an interface so that the rest builds without OpenSSL.
class tls_acceptor {
 public:
  /// Null without `--cert`. Throws if the certificate or the key cannot be used.
  static std::unique_ptr<tls_acceptor> create(const options& given);
  virtual ~tls_acceptor() = default;

  /// The handshake. Gives a stream that is not open if the client falls silent or goes away, and
  /// throws for any other failure.
  virtual weft::task<weft::io::any_stream> accept(weft::io::tcp_stream socket) = 0;

  /// Blocks while it reads the files again. If it throws, the old certificate stays.
  virtual void reload() = 0;
};

}  // namespace http_service
