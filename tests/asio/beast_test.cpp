#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/websocket.hpp>

#include <string>

#include <weft/tls.hpp>

#include "asio_support.hpp"
#include "support/process.hpp"
#include "support/thread_watch.hpp"
#include "tls/authority.hpp"

namespace weft::testing::asio_tests {
namespace {

namespace beast = boost::beast;
namespace http = beast::http;
using beast::websocket::stream_base;
using websocket = beast::websocket::stream<asio_stream, false>;

class Beast : public on_each_executor {};
INSTANTIATE_TEST_SUITE_P(Asio, Beast, each_executor(), name_of_kind);

struct websockets {
  template <class Ends>
  explicit websockets(Ends ends) : client(std::move(ends.first)), server(std::move(ends.second)) {}

  task<> handshake() {
    co_await when_all(client.async_handshake("localhost", "/", use_task),
                      server.async_accept(use_task));
  }

  websocket client;
  websocket server;
};

void set_idle_timeout(websocket& end, std::chrono::milliseconds limit, bool pings) {
  end.set_option(stream_base::timeout{
      .handshake_timeout = 1h, .idle_timeout = limit, .keep_alive_pings = pings});
}

task<std::string> receive_message(websocket& end) {
  beast::flat_buffer message;
  co_await end.async_read(message, use_task);
  co_return beast::buffers_to_string(message.data());
}

task<std::size_t> send_message(websocket& end, std::string_view text) {
  return end.async_write(asio::const_buffer(text.data(), text.size()), use_task);
}

task<> talk_and_close(websockets& ends) {
  co_await ends.handshake();
  const std::string large(300'000, 'x');
  const auto both =
      co_await when_all(receive_message(ends.server), receive_message(ends.client),
                        send_message(ends.client, large), send_message(ends.server, "small"));
  EXPECT_TRUE(std::get<0>(both) == large);
  EXPECT_EQ(std::get<1>(both), "small");

  const auto closed =
      co_await when_all(code_of(receive_message(ends.server)),
                        ends.client.async_close(beast::websocket::close_code::normal, use_task));
  EXPECT_EQ(std::get<0>(closed), beast::websocket::error::closed);
  EXPECT_FALSE(ends.client.next_layer().stream().is_open());
  EXPECT_FALSE(ends.server.next_layer().stream().is_open());
}

TEST_P(Beast, HttpRequestsMakeTheTrip) {
  run([]() -> task<> {
    auto ends = io::memory_stream::pair({.capacity = 100, .max_read_size = 7});
    asio_stream client(std::move(ends.first));
    asio_stream server(std::move(ends.second));
    http::request<http::string_body> sent(http::verb::post, "/words", 11, std::string(1000, 'w'));
    sent.prepare_payload();
    beast::flat_buffer input;
    http::request<http::string_body> received;
    co_await when_all(http::async_write(client, sent, use_task),
                      http::async_read(server, input, received, use_task));
    EXPECT_EQ(std::string(received.target()), "/words");
    EXPECT_EQ(received.body(), sent.body());

    http::request<http::string_body> next;
    const bool threw = co_await throws<timeout_error>(
        with_timeout(http::async_read(server, input, next, use_task), 5ms));
    EXPECT_TRUE(threw);
    client.close();
    const error_code error = co_await code_of(http::async_read(server, input, next, use_task));
    EXPECT_EQ(error, http::error::end_of_stream);
  });
}

TEST_P(Beast, WebSocketsTalkAndClose) {
  run([]() -> task<> {
    websockets ends(io::unix_stream::pair());
    co_await talk_and_close(ends);
  });
}

TEST_P(Beast, WebSocketsTalkAndCloseOverTls) {
  const identity root = identity::authority("root");
  const tls::client_context client({.roots = root.roots()});
  const tls::server_context server({.certificates = {root.issue({}).certificate()}});
  run([&]() -> task<> {
    auto below = io::memory_stream::pair();
    auto [near, far] = co_await when_all(tls::connect(client, std::move(below.first), "localhost"),
                                         tls::accept(server, std::move(below.second)));
    websockets ends(std::pair(std::move(near), std::move(far)));
    co_await talk_and_close(ends);
  });
}

TEST_P(Beast, ASilentClientMeetsTheHandshakeTimeout) {
  run([]() -> task<> {
    websockets ends(io::unix_stream::pair());
    ends.server.set_option(stream_base::timeout{
        .handshake_timeout = 5ms, .idle_timeout = stream_base::none(), .keep_alive_pings = false});
    const error_code error = co_await code_of(ends.server.async_accept(use_task));
    EXPECT_EQ(error, beast::error::timeout);
  });
}

TEST_P(Beast, ASilentPeerIsPingedAndThenMeetsTheIdleTimeout) {
  run([]() -> task<> {
    websockets ends(io::unix_stream::pair());
    set_idle_timeout(ends.server, 10ms, true);
    co_await ends.handshake();
    const error_code error = co_await code_of(receive_message(ends.server));
    EXPECT_EQ(error, beast::error::timeout);
    // With several threads, the one that writes the ping may stall until after the timeout.
    if (detail::this_thread.home->concurrency() > 1) co_return;
    std::array<unsigned char, 1> frame{};
    co_await ends.client.next_layer().stream().read_some(frame);
    EXPECT_EQ(frame[0], 0x89);
  });
}

TEST_P(Beast, AWeftTimeoutCancelsARead) {
  run([]() -> task<> {
    websockets ends(io::unix_stream::pair());
    set_idle_timeout(ends.server, 1h, true);
    co_await ends.handshake();
    const bool threw =
        co_await throws<timeout_error>(with_timeout(receive_message(ends.server), 5ms));
    EXPECT_TRUE(threw);
  });
}

/// Until it fails: reads, and pauses for about as long as the timer takes to send a ping.
task<error_code> read_with_pauses(websocket& end) {
  for (;;) {
    const error_code error = co_await code_of(receive_message(end));
    if (error) co_return error;
    co_await sleep_for(900us);
  }
}

task<> send_until_failure(websocket& end) {
  for (int count = 0; count < 10; ++count) {
    const error_code error = co_await code_of(send_message(end, "more"));
    if (error) co_return;
    co_await sleep_for(900us);
  }
}

TEST_P(Beast, TimersDoNotRaceReadsWritesOrDestruction) {
  run([]() -> task<> {
    for (int round = 0; round < 15; ++round) {
      websockets ends(io::unix_stream::pair());
      set_idle_timeout(ends.server, 2ms, true);
      co_await ends.handshake();
      const auto all =
          co_await when_all(read_with_pauses(ends.server), send_until_failure(ends.server),
                            send_until_failure(ends.client));
      EXPECT_TRUE(std::get<0>(all) == beast::error::timeout ||
                  std::get<0>(all) == asio::error::operation_aborted)
          << std::get<0>(all).message();
    }
  });
}

TEST(BeastThreads, TimeoutsNeedNone) {
  const int before = thread_count();
  const auto body = [before]() -> task<> {
    websockets ends(io::unix_stream::pair());
    set_idle_timeout(ends.server, 10ms, true);
    co_await ends.handshake();
    const error_code error = co_await code_of(receive_message(ends.server));
    EXPECT_EQ(error, beast::error::timeout);
    EXPECT_LE(thread_count(), before);  // An earlier test's may still have been listed.
  };
  sync_wait(body());
}

TEST(BeastShutdown, AStopEndsAConnectionThatSleepsOnItsTimer) {
  work_stealing_pool pool({.threads = 2});
  promise<> is_open;
  future<> opened = is_open.get_future();
  const auto body = [&]() -> task<> {
    websockets ends(io::unix_stream::pair());
    ends.server.set_option(stream_base::timeout::suggested(beast::role_type::server));
    co_await ends.handshake();
    is_open.set_value();
    co_await receive_message(ends.server);
  };
  future<> reading = pool.spawn(body());
  opened.get();
  wait_until_other_threads_sleep();
  pool.shutdown_now();
  EXPECT_THROW(reading.get(), cancelled_error);
  EXPECT_TRUE(pool.await_termination(1h));
}

}  // namespace
}  // namespace weft::testing::asio_tests
