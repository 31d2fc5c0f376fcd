#include <sys/resource.h>

#include <optional>
#include <stop_token>
#include <vector>

#include "support/captured.hpp"
#include "tls_support.hpp"

namespace weft::testing::io_tests::tls_serving {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

/// A server on virtual time. Unix sockets deliver at once, so `run_until_idle` shows all effects.
class TlsServe : public ::testing::Test {
 protected:
  static task<> drop(tls::stream /*peer*/) { co_return; }

  /// Reads a line, says hello, and then does as the line says.
  task<> converse(tls::stream peer) {
    buffered_reader reader(peer);
    const std::optional<std::string> order = co_await reader.read_line();
    co_await peer.write_all("hello");
    if (order == "throw") throw std::runtime_error("bad request");
    if (order == "abort") peer.abort();
    if (order == "keep") {
      kept_ = std::move(peer);
    } else if (order == "pass on") {
      co_await executor_.spawn(drop(std::move(peer)));
    } else if (order == "child") {
      co_await with_timeout(drop(std::move(peer)), 1s);
    } else if (order == "drop") {
      const failure seen = co_await failure_when(reader.read_line(), drop(std::move(peer)));
      EXPECT_EQ(seen.code, std::errc::bad_file_descriptor);
      has_dropped_ = true;
    }
  }

  unix_stream connect() { return sync_wait(unix_stream::connect(folder_ / "socket")); }

  tls::stream order(std::string_view line) {
    future<tls::stream> connecting = executor_.spawn(tls::connect(client_, connect(), "localhost"));
    executor_.run_until_idle();
    EXPECT_TRUE(connecting.is_ready());
    tls::stream peer = executor_.block_on(connecting);
    executor_.block_on(peer.write_all(line, "\n"));
    executor_.run_until_idle();
    return peer;
  }

  scratch_folder folder_;
  const tls::client_context client_{trusting()};
  std::stop_source drain_;
  tls::stream kept_;
  bool has_dropped_ = false;
  captured_errors errors_;
  test_executor executor_{{.on_error = errors_.handler()}};
  future<> server_ = executor_.spawn(
      tls::serve(unix_listener::bind(folder_ / "socket"), tls::server_context(presenting()),
                 std::bind_front(&TlsServe::converse, this), {}, drain_.get_token()));
};

TEST_F(TlsServe, OnlyAHandlerThatReturnsEndsWithCloseNotify) {
  EXPECT_EQ(sync_wait(read_all(order("return"))), "hello");
  EXPECT_EQ(sync_wait(read_all(order("child"))), "hello");
  EXPECT_EQ(sync_wait(failure_of(read_all(order("pass on")))).code, tls::errc::truncated);
  EXPECT_EQ(sync_wait(failure_of(read_all(order("abort")))).code, tls::errc::truncated);
  EXPECT_EQ(sync_wait(failure_of(read_all(order("throw")))).code, tls::errc::truncated);
  drain_.request_stop();
  executor_.block_on(server_);
  EXPECT_THAT(errors_.lines(), ElementsAre("bad request"));
}

TEST_F(TlsServe, AStreamThatTheHandlerPassesOnStaysOpenUntilItsNewOwnerEnds) {
  tls::stream peer = order("keep");
  sync_wait(kept_.write_all(" again"));
  kept_ = {};
  std::string room(12, '-');
  EXPECT_EQ(sync_wait(failure_of(peer.read_exactly(room))).code, tls::errc::truncated);
  EXPECT_EQ(room, "hello again-");
}

TEST_F(TlsServe, AHandlerThatDropsItsStreamAbortsAPendingRead) {
  const tls::stream peer = order("drop");
  executor_.advance(1ms);
  EXPECT_TRUE(has_dropped_);
}

TEST_F(TlsServe, AFailedHandshakeIsReportedUnlessTheClientSaidNothing) {
  connect();
  unix_stream browser = connect();
  sync_wait(browser.write_all("GET / HTTP/1.1\r\n\r\n"));
  executor_.run_until_idle();
  EXPECT_THAT(errors_.lines(), ElementsAre(HasSubstr("it sent plain HTTP")));
}

TEST_F(TlsServe, AThousandStalledHandshakesDelayNoOtherAndEndAtTheLimit) {
  rlimit files{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &files), 0);
  files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 4096));
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &files), 0);

  // Half stop inside their first message, and half after the server's answer to it.
  auto recording = memory_stream::pair();
  future<tls::stream> unanswered =
      executor_.spawn(tls::connect(client_, std::move(recording.first), "localhost"));
  std::string hello(4096, '\0');
  hello.resize(executor_.block_on(recording.second.read_some(hello)));
  unanswered.cancel();
  std::vector<unix_stream> stalled;
  for (std::size_t i = 0; i < 1000; ++i) {
    stalled.push_back(connect());
    sync_wait(stalled.back().write_all(std::string_view(hello).substr(0, i % 2 == 0 ? 20 : 4096)));
    executor_.run_until_idle();
  }

  const auto start = executor_.now();
  EXPECT_EQ(sync_wait(read_all(order("return"))), "hello");
  EXPECT_EQ(executor_.now(), start);
  EXPECT_THAT(errors_.lines(), ElementsAre());
  executor_.advance(10s);
  EXPECT_EQ(errors_.lines().size(), 1000U);
  EXPECT_THAT(errors_.lines(), Each(HasSubstr("handshake_timeout")));
  EXPECT_EQ(sync_wait(read_to_end(stalled.front())), "");
}

task<> tell_address(tls::stream peer) {
  const std::string address = peer.remote_endpoint().value().address();
  co_await peer.write_all(address);
}

task<> ask_address(const tls::client_context& context, int port) {
  tls::stream peer = co_await tls::connect(context, "localhost", port);
  const std::string address = co_await read_all(peer);
  EXPECT_EQ(address, "127.0.0.1");
}

TEST(TlsServeOnAPool, CertificatesAreReplacedWhileClientsConnect) {
  const tls::client_context client(trusting());
  tls::server_context server(presenting());
  tcp_listener listener = tcp_listener::bind("127.0.0.1", 0);
  const int port = listener.local_endpoint().port();
  std::stop_source drain;
  captured_errors errors;
  work_stealing_pool pool({.threads = 4, .on_error = errors.handler()});
  future<> serving = pool.spawn(tls::serve(listener, server, tell_address, {}, drain.get_token()));
  std::vector<future<>> clients;
  for (int i = 0; i < 40; ++i) {
    clients.push_back(pool.spawn(ask_address(client, port)));
    if (i % 4 == 0) server.replace_certificates({test_root().issue({}).certificate()});
  }
  for (future<>& each : clients) each.get();
  drain.request_stop();
  serving.get();
  EXPECT_THAT(errors.lines(), ElementsAre());
}

}  // namespace
}  // namespace weft::testing::io_tests::tls_serving
