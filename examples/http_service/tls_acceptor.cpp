#include "tls_acceptor.hpp"

#if HTTP_SERVICE_HAS_TLS

#include <system_error>
#include <utility>

#include <weft/tls.hpp>

namespace http_service {
namespace {

bool means_client_is_gone(std::error_code code) {
  return code == weft::tls::errc::truncated || code == std::errc::timed_out ||
         code == std::errc::connection_reset || code == std::errc::broken_pipe;
}

class weft_tls_acceptor final : public tls_acceptor {
 public:
  explicit weft_tls_acceptor(const options& given)
      : given_(given),
        context_({.certificates = {load()},
                  .alpn = {"http/1.1", "http/1.0"},
                  .handshake_timeout = given.request_timeout}) {}

  weft::task<weft::io::any_stream> accept(weft::io::tcp_stream socket) override {
    try {
      co_return co_await weft::tls::accept(context_, std::move(socket));
    } catch (const std::system_error& error) {
      if (!means_client_is_gone(error.code())) throw;
    }
    co_return weft::io::any_stream();
  }

  void reload() override { context_.replace_certificates({load()}); }

 private:
  weft::tls::certificate load() const {
    return weft::tls::certificate::from_files(given_.certificate_file, given_.key_file);
  }

  const options& given_;
  weft::tls::server_context context_;
};

}  // namespace

std::unique_ptr<tls_acceptor> tls_acceptor::create(const options& given) {
  if (given.certificate_file.empty()) return nullptr;
  return std::make_unique<weft_tls_acceptor>(given);
}

}  // namespace http_service

#else

// `parse_options` has refused `--cert`.
std::unique_ptr<http_service::tls_acceptor> http_service::tls_acceptor::create(const options&) {
  return nullptr;
}

#endif
