// Asio's echo servers, with callbacks and a concrete executor type, which are its fastest.

#include <array>
#include <deque>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

// Boost 1.81 uses std::exchange without including <utility>, so these come after it.
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>

#include "echo.hpp"

namespace bench {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using context_executor = asio::io_context::executor_type;
using echo_socket = asio::basic_stream_socket<tcp, context_executor>;

/// It has one operation under way at a time, whose handler owns it. So it needs no strand.
struct echo_session {
  echo_socket socket;
  bool answers_once;
  std::array<char, 1024> data{};
};

void read_request(std::unique_ptr<echo_session> session);

void write_reply(std::unique_ptr<echo_session> session, std::size_t size) {
  echo_session& self = *session;
  asio::async_write(self.socket, asio::buffer(self.data, size),
                    [session = std::move(session)](error_code error, std::size_t /*size*/) mutable {
                      if (!error && !session->answers_once) read_request(std::move(session));
                    });
}

void read_request(std::unique_ptr<echo_session> session) {
  echo_session& self = *session;
  self.socket.async_read_some(
      asio::buffer(self.data),
      [session = std::move(session)](error_code error, std::size_t size) mutable {
        if (!error) write_reply(std::move(session), size);
      });
}

class echo_acceptor {
 public:
  echo_acceptor(std::deque<asio::io_context>& contexts, echo_service service)
      : acceptor_(contexts.front().get_executor(), tcp::v4(), service.listener), service_(service) {
    for (asio::io_context& each : contexts) targets_.push_back(asio::make_work_guard(each));
    accept(0);
  }

 private:
  void accept(int accepted) {
    if (accepted == service_.connections) {
      targets_.clear();
      return;
    }
    const auto& target = targets_[static_cast<std::size_t>(accepted) % targets_.size()];
    acceptor_.async_accept(
        target.get_executor(), [this, accepted](error_code error, echo_socket client) {
          check(error.value(), 0);
          read_request(std::make_unique<echo_session>(
              echo_session{.socket = std::move(client), .answers_once = service_.answers_once}));
          accept(accepted + 1);
        });
  }

  asio::basic_socket_acceptor<tcp, context_executor> acceptor_;
  echo_service service_;
  std::vector<asio::executor_work_guard<context_executor>> targets_;
};

echo_server server_on(int context_count, int threads_each) {
  return [=](echo_service service) {
    std::deque<asio::io_context> contexts;
    for (int i = 0; i < context_count; ++i) contexts.emplace_back(threads_each);
    // NOLINTNEXTLINE(misc-const-correctness): its handlers change it.
    echo_acceptor accepting(contexts, service);
    std::vector<std::jthread> threads;
    for (asio::io_context& each : contexts) {
      for (int i = 0; i < threads_each; ++i) threads.emplace_back([&each] { each.run(); });
    }
  };
}

}  // namespace

echo_server asio_echo_server(int threads) { return server_on(threads, 1); }
echo_server asio_shared_echo_server(int threads) { return server_on(1, threads); }

}  // namespace bench
