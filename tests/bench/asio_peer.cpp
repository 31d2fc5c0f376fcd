#include "asio_peer.hpp"

#include <array>
#include <chrono>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

// Boost 1.81 uses std::exchange without including <utility>, so these come after it.
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>

#include "harness.hpp"

namespace bench::with_asio {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

class session : public std::enable_shared_from_this<session> {
 public:
  explicit session(tcp::socket socket) : socket_(std::move(socket)) {
    socket_.set_option(tcp::no_delay(true));
  }

  void read() {
    socket_.async_read_some(asio::buffer(data_),
                            [self = shared_from_this()](error_code error, std::size_t size) {
                              if (!error) self->write(size);
                            });
  }

 private:
  void write(std::size_t size) {
    asio::async_write(socket_, asio::buffer(data_, size),
                      [self = shared_from_this()](error_code error, std::size_t /*size*/) {
                        if (!error) self->read();
                      });
  }

  tcp::socket socket_;
  std::array<char, 1024> data_{};
};

}  // namespace

std::int64_t execute(std::int64_t count) {
  tally ran;
  asio::thread_pool pool(workers);
  for (std::int64_t i = 0; i < count; ++i) asio::post(pool, [&ran] { ++ran; });
  pool.join();
  return ran;
}

std::int64_t execute_on_strands(std::int64_t count, std::int64_t strand_count) {
  tally ran;
  asio::io_context context(workers);
  std::vector<std::jthread> threads;
  auto busy = asio::make_work_guard(context);
  threads.reserve(static_cast<std::size_t>(workers));
  for (int i = 0; i < workers; ++i) threads.emplace_back([&context] { context.run(); });
  std::vector<asio::strand<asio::io_context::executor_type>> strands;
  strands.reserve(static_cast<std::size_t>(strand_count));
  for (std::int64_t i = 0; i < strand_count; ++i) strands.push_back(asio::make_strand(context));
  for (std::int64_t i = 0; i < count; ++i) {
    asio::post(strands[static_cast<std::size_t>(i % strand_count)], [&ran] { ++ran; });
  }
  busy.reset();
  threads.clear();
  return ran;
}

std::int64_t arm_and_cancel(std::span<const std::chrono::microseconds> delays) {
  using clock = std::chrono::steady_clock;
  using timer =
      asio::basic_waitable_timer<clock, asio::wait_traits<clock>, asio::io_context::executor_type>;
  std::int64_t cancelled = 0;
  asio::io_context context(1);
  std::vector<timer> timers;
  timers.reserve(delays.size());
  for (const std::chrono::microseconds delay : delays) {
    timers.emplace_back(context, delay).async_wait([&cancelled](error_code error) {
      cancelled += error == asio::error::operation_aborted ? 1 : 0;
    });
  }
  for (timer& each : timers) each.cancel();
  context.run();
  return cancelled;
}

void echo(int listener, int connections) {
  asio::io_context context(1);
  tcp::acceptor acceptor(context, tcp::v4(), listener);
  for (int i = 0; i < connections; ++i) std::make_shared<session>(acceptor.accept())->read();
  context.run();
}

}  // namespace bench::with_asio
