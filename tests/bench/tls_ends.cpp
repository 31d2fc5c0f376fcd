#include "tls_ends.hpp"

#include <openssl/ssl.h>

#include <algorithm>
#include <stdexcept>
#include <utility>
#include <vector>

#include <weft/tls.hpp>

namespace bench::with_weft {
namespace {

namespace tls = weft::tls;

/// One end of a connection.
struct secure_stream {
  secure_stream() = default;
  secure_stream(tls::stream opened, const tls_traffic& traffic)
      : stream(std::move(opened)), buffer(traffic.read_bytes) {}

  tls::stream stream;
  std::vector<char> buffer;
  byte_sequence sent;
  byte_sequence received;
};

weft::task<> answer(secure_stream peer, const tls_traffic& traffic) {
  for (;;) {
    for (std::size_t left = traffic.request_bytes; left != 0;) {
      const std::size_t size = co_await peer.stream.read_some(peer.buffer);
      if (size == 0) {
        co_await peer.stream.close();
        co_return;
      }
      peer.received.expect(std::span(peer.buffer).first(size));
      left -= size;
    }
    for (std::size_t left = traffic.reply_bytes; left != 0;) {
      const std::span<const char> bytes = peer.sent.next(std::min(left, traffic.write_bytes));
      co_await peer.stream.write_all(bytes);
      left -= bytes.size();
    }
  }
}

weft::task<> ask(secure_stream& peer, const tls_traffic& traffic, int times) {
  for (int i = 0; i < times; ++i) {
    for (std::size_t left = traffic.request_bytes; left != 0;) {
      const std::span<const char> bytes = peer.sent.next(std::min(left, traffic.write_bytes));
      co_await peer.stream.write_all(bytes);
      left -= bytes.size();
    }
    for (std::size_t left = traffic.reply_bytes; left != 0;) {
      const std::size_t size = co_await peer.stream.read_some(peer.buffer);
      if (size == 0) throw std::runtime_error("the TLS server left without a reply");
      peer.received.expect(std::span(peer.buffer).first(size));
      left -= size;
    }
  }
}

class server final : public tls_server_end {
 public:
  explicit server(const tls_traffic& traffic) : traffic_(traffic) {
    const tls_keys& keys = shared_tls_keys();
    const tls::server_context context(
        {.certificates = {tls::certificate::from_pem(keys.chain, keys.key)}});
    pin_tls_settings(context.native_handle());
    auto listener = weft::io::tcp_listener::bind("127.0.0.1", 0);
    port_ = listener.local_endpoint().port();
    pool_.spawn(tls::serve(std::move(listener), context, [this](tls::stream peer) {
      return answer({std::move(peer), traffic_}, traffic_);
    }));
  }

  [[nodiscard]] int port() const override { return port_; }

 private:
  tls_traffic traffic_;
  int port_ = 0;
  weft::work_stealing_pool pool_{{.threads = 1}};
};

class clients final : public tls_client_end {
 public:
  clients(int port, const tls_traffic& traffic, int count)
      : traffic_(traffic),
        server_("127.0.0.1", port),
        context_({.roots = tls::trusted_roots::from_pem(shared_tls_keys().root)}),
        streams_(static_cast<std::size_t>(count)) {
    pin_tls_settings(context_.native_handle());
    if (!traffic.resumes) {
      SSL_CTX_set_session_cache_mode(context_.native_handle(), SSL_SESS_CACHE_OFF);
    }
  }

  void connect() override {
    on_each([this](secure_stream& each) { return open(each, false); });
    request(1);  // Only now, since it reads tickets, with which the others would resume.
  }
  void request(int times) override {
    on_each([=, this](secure_stream& each) { return ask(each, traffic_, times); });
  }
  void reconnect(int times) override {
    on_each([=, this](secure_stream& each) { return reopen(each, times); });
  }

 private:
  template <class Act>
  void on_each(Act act) {
    std::vector<weft::task<>> tasks;
    tasks.reserve(streams_.size());
    for (secure_stream& each : streams_) tasks.push_back(act(each));
    pool_.spawn(weft::when_all(std::move(tasks))).get();
  }

  weft::task<> open(secure_stream& self, bool resumes) {
    weft::io::tcp_stream socket = co_await weft::io::tcp_stream::connect(server_);
    tls::stream secured = co_await tls::connect(context_, std::move(socket), tls_host_name);
    check_tls_handshake(secured.native_handle(), resumes);
    self = secure_stream(std::move(secured), traffic_);
  }

  weft::task<> reopen(secure_stream& self, int times) {
    for (int i = 0; i < times; ++i) {
      co_await self.stream.close();
      co_await open(self, traffic_.resumes);
      co_await ask(self, traffic_, 1);
    }
  }

  tls_traffic traffic_;
  weft::io::endpoint server_;
  tls::client_context context_;
  std::vector<secure_stream> streams_;
  weft::work_stealing_pool pool_{{.threads = 1}};
};

}  // namespace

std::unique_ptr<tls_server_end> start_tls_server(const tls_traffic& traffic) {
  return std::make_unique<server>(traffic);
}

std::unique_ptr<tls_client_end> make_tls_clients(int port, const tls_traffic& traffic, int count) {
  return std::make_unique<clients>(port, traffic, count);
}

}  // namespace bench::with_weft
