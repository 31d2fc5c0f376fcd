#include "asio_tls_peer.hpp"

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

// Boost 1.81 uses std::exchange without including <utility>, so these come after it.
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>

#include "harness.hpp"

namespace bench::with_asio {
namespace {

namespace asio = boost::asio;
namespace ssl = asio::ssl;
using asio::ip::tcp;
using boost::system::error_code;

// Callbacks, and an executor whose type is not erased: Asio at its fastest.
using plain_socket = tcp::socket::rebind_executor<asio::io_context::executor_type>::other;

void throw_if(error_code error) {
  if (error) throw boost::system::system_error(error);
}

/// One end of a connection. Each call goes on with `then`.
struct secure_socket {
  secure_socket(plain_socket socket, ssl::context& context, const tls_traffic& shape)
      : stream(std::move(socket), context), traffic(shape), buffer(shape.read_bytes) {}

  template <class Then>
  void send(std::size_t left, Then then) {
    const std::span<const char> bytes = sent.next(std::min(left, traffic.write_bytes));
    asio::async_write(
        stream, asio::buffer(bytes.data(), bytes.size()),
        [this, left, then = std::move(then)](error_code error, std::size_t size) mutable {
          throw_if(error);
          if (size == left) return then();
          send(left - size, std::move(then));
        });
  }

  /// `then` is given false if the peer has ended the stream instead.
  template <class Then>
  void receive(std::size_t left, Then then) {
    stream.async_read_some(asio::buffer(buffer), [this, left, then = std::move(then)](
                                                     error_code error, std::size_t size) mutable {
      if (error == asio::error::eof) return then(false);
      throw_if(error);
      received.expect(std::span(buffer).first(size));
      if (size == left) return then(true);
      receive(left - size, std::move(then));
    });
  }

  ssl::stream<plain_socket> stream;
  const tls_traffic& traffic;
  std::vector<char> buffer;
  byte_sequence sent;
  byte_sequence received;
};

void answer_requests(std::unique_ptr<secure_socket> owner) {
  secure_socket& peer = *owner;
  peer.receive(peer.traffic.request_bytes, [&peer, owner = std::move(owner)](bool is_open) mutable {
    if (is_open) {
      peer.send(peer.traffic.reply_bytes,
                [owner = std::move(owner)]() mutable { answer_requests(std::move(owner)); });
    } else {
      peer.stream.async_shutdown([owner = std::move(owner)](error_code error) { throw_if(error); });
    }
  });
}

class secure_server final : public tls_server_end {
 public:
  explicit secure_server(const tls_traffic& traffic) : traffic_(traffic) {
    context_.use_certificate_chain(asio::buffer(shared_tls_keys().chain));
    context_.use_private_key(asio::buffer(shared_tls_keys().key), ssl::context::pem);
    pin_tls_settings(context_.native_handle());
    // Both save work, and weft does the same.
    SSL_CTX_set_session_cache_mode(context_.native_handle(), SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context_.native_handle(), SSL_MODE_NO_AUTO_CHAIN);
    accept();
    thread_ = std::jthread([this] { loop_.run(); });
  }
  ~secure_server() override { loop_.stop(); }

  [[nodiscard]] int port() const override { return acceptor_.local_endpoint().port(); }

 private:
  void accept() {
    acceptor_.async_accept(loop_.get_executor(), [this](error_code error, plain_socket socket) {
      throw_if(error);
      socket.set_option(tcp::no_delay(true));
      auto owner = std::make_unique<secure_socket>(std::move(socket), context_, traffic_);
      auto& stream = owner->stream;
      stream.async_handshake(ssl::stream_base::server,
                             [owner = std::move(owner)](error_code refusal) mutable {
                               throw_if(refusal);
                               answer_requests(std::move(owner));
                             });
      accept();
    });
  }

  tls_traffic traffic_;
  ssl::context context_{ssl::context::tls_server};
  asio::io_context loop_{1};
  tcp::acceptor acceptor_{loop_, {asio::ip::address_v4::loopback(), 0}};
  std::jthread thread_;
};

class secure_clients final : public tls_client_end {
 public:
  secure_clients(int port, const tls_traffic& traffic, int count)
      : traffic_(traffic),
        server_(asio::ip::address_v4::loopback(), static_cast<std::uint16_t>(port)),
        clients_(static_cast<std::size_t>(count)) {
    context_.add_certificate_authority(asio::buffer(shared_tls_keys().root));
    context_.set_verify_mode(ssl::verify_peer);
    pin_tls_settings(context_.native_handle());
  }

  void connect() override {
    for (client& each : clients_) open(each, nullptr, 0);
    run();
  }
  void request(int times) override {
    for (client& each : clients_) ask(each, times, 0);
    run();
  }
  void reconnect(int times) override {
    for (client& each : clients_) reopen(each, times);
    run();
  }

 private:
  using client = std::optional<secure_socket>;

  void run() {
    loop_.run();
    loop_.restart();
  }

  void open(client& self, SSL_SESSION* session, int reconnects) {
    self.emplace(plain_socket(loop_), context_, traffic_);
    SSL* const native = self->stream.native_handle();
    check(SSL_set1_host(native, tls_host_name), 1);
    check(SSL_set_tlsext_host_name(native, tls_host_name), 1);
    const bool resumes = session != nullptr;
    if (resumes) check(SSL_set_session(native, session), 1);
    self->stream.next_layer().async_connect(server_, [=, this, &self](error_code error) {
      throw_if(error);
      self->stream.next_layer().set_option(tcp::no_delay(true));
      self->stream.async_handshake(ssl::stream_base::client, [=, this, &self](error_code refusal) {
        throw_if(refusal);
        check_tls_handshake(native, resumes);
        ask(self, 1, reconnects);
      });
    });
  }

  void ask(client& self, int times, int reconnects) {
    if (times == 0) {
      reopen(self, reconnects);
      return;
    }
    self->send(traffic_.request_bytes, [=, this, &self] {
      self->receive(traffic_.reply_bytes, [=, this, &self](bool is_open) {
        if (!is_open) throw_if(asio::error::eof);
        ask(self, times - 1, reconnects);
      });
    });
  }

  void reopen(client& self, int times) {
    if (times == 0) return;
    self->stream.async_shutdown([=, this, &self](error_code error) {
      throw_if(error);
      const std::unique_ptr<SSL_SESSION, void (*)(SSL_SESSION*)> session(
          traffic_.resumes ? SSL_get1_session(self->stream.native_handle()) : nullptr,
          SSL_SESSION_free);
      open(self, session.get(), times - 1);
    });
  }

  tls_traffic traffic_;
  tcp::endpoint server_;
  ssl::context context_{ssl::context::tls_client};
  asio::io_context loop_{1};
  std::deque<client> clients_;
};

}  // namespace

std::unique_ptr<tls_server_end> start_tls_server(const tls_traffic& traffic) {
  return std::make_unique<secure_server>(traffic);
}

std::unique_ptr<tls_client_end> make_tls_clients(int port, const tls_traffic& traffic, int count) {
  return std::make_unique<secure_clients>(port, traffic, count);
}

}  // namespace bench::with_asio
