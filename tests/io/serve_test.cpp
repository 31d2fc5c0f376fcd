#include <sys/socket.h>

#include <algorithm>
#include <mutex>
#include <stop_token>
#include <vector>

#include <weft/coro/detail/thread_state.hpp>

#include "io_support.hpp"
#include "support/captured.hpp"
#include "support/descriptor_limit.hpp"
#include "support/process.hpp"

namespace weft::testing::io_tests::serving {
namespace {

/// A server on virtual time. Unix sockets deliver at once, so `run_until_idle` shows all effects.
class Serve : public ::testing::Test {
 protected:
  /// Greets, and then obeys one byte: '!' throws, and anything else says whether it is draining.
  task<> converse(unix_stream peer, std::stop_token draining) {
    ++started_;
    co_await peer.write_all("hi");
    const std::string order = co_await read_text(peer, 1);
    if (order == "!") throw std::runtime_error("bad request");
    co_await peer.write_all(std::string_view(draining.stop_requested() ? "draining" : "serving"));
  }

  future<> start(serve_options options = {}) {
    return executor_.spawn(
        serve(listener_, std::bind_front(&Serve::converse, this), options, drain_.get_token()));
  }

  /// On another executor, so that the server does not move meanwhile.
  unix_stream connect() { return sync_wait(unix_stream::connect(folder_ / "socket")); }

  std::string finish(unix_stream& client, std::string_view order = "?") {
    executor_.block_on(client.write_all(order));
    executor_.run_until_idle();
    return sync_wait(read_to_end(client));
  }

  scratch_folder folder_;
  unix_listener listener_ = unix_listener::bind(folder_ / "socket");
  std::stop_source drain_;
  int started_ = 0;
  captured_log log_;
  captured_errors errors_;
  test_executor executor_{{.on_error = errors_.handler()}};
};

TEST_F(Serve, RunsNoMoreHandlersThanItsCap) {
  const future<> server = start({.max_connections = 2});
  std::array clients{connect(), connect(), connect()};
  executor_.run_until_idle();
  EXPECT_EQ(started_, 2);
  EXPECT_EQ(finish(clients[0]), "hiserving");
  EXPECT_EQ(started_, 3);
}

TEST_F(Serve, AHandlersExceptionIsReportedAndSparesTheRest) {
  const future<> server = start();
  std::array clients{connect(), connect()};
  EXPECT_EQ(finish(clients[0], "!"), "hi");
  EXPECT_EQ(errors_.lines(), std::vector<std::string>{"bad request"});
  EXPECT_EQ(finish(clients[1]), "hiserving");
  EXPECT_FALSE(server.is_ready());
}

TEST_F(Serve, ADrainServesTheBacklogWithinTheCapAndEndsWithTheLastHandler) {
  future<> server = start({.max_connections = 1, .grace_period = 1h});
  std::array clients{connect(), connect()};
  executor_.run_until_idle();
  drain_.request_stop();
  executor_.run_until_idle();
  EXPECT_THROW(connect(), std::system_error);
  EXPECT_EQ(started_, 1);
  EXPECT_EQ(finish(clients[0]), "hidraining");
  EXPECT_FALSE(server.is_ready());
  EXPECT_EQ(finish(clients[1]), "hidraining");
  ASSERT_TRUE(server.is_ready());
  server.get();
}

TEST_F(Serve, HandlersAreCancelledWhenTheGracePeriodEnds) {
  future<> server = start({.grace_period = 5s});
  unix_stream client = connect();
  executor_.advance(1h);
  drain_.request_stop();
  executor_.advance(4999ms);
  EXPECT_FALSE(server.is_ready());
  executor_.advance(2ms);
  ASSERT_TRUE(server.is_ready());
  server.get();
  EXPECT_EQ(sync_wait(read_to_end(client)), "hi");
  EXPECT_TRUE(errors_.lines().empty());
  EXPECT_THAT(log_.lines(), ::testing::Contains(HasSubstr("connections cancelled: 1")));
}

TEST_F(Serve, CancellingItCancelsTheHandlersAtOnceEvenInADrain) {
  for (const bool draining : {false, true}) {
    future<> server = start();
    unix_stream client = connect();
    executor_.run_until_idle();
    if (draining) drain_.request_stop();
    executor_.run_until_idle();
    server.cancel();
    executor_.run_until_idle();
    ASSERT_TRUE(server.is_ready());
    EXPECT_THROW(server.get(), cancelled_error);
    EXPECT_EQ(sync_wait(read_to_end(client)), "hi");
  }
  EXPECT_TRUE(errors_.lines().empty());
}

/// The test holds every lock above a connection's own, so a wait that took one would hang.
TEST_F(Serve, AWaitTakesNoLockThatConnectionsShare) {
  std::vector<detail::stop_node*> nodes;
  const auto echo_in_three_ways = [&](unix_stream peer, std::stop_token draining) -> task<> {
    nodes.push_back(detail::this_thread.node);
    for (;;) {
      std::string text = co_await read_text(peer, 1);
      co_await peer.write_all(text);
      text = co_await with_timeout(read_text(peer, 1), 1h);
      co_await peer.write_all(text);
      text = co_await with_stop_token(read_text(peer, 1), draining);
      co_await peer.write_all(text);
    }
  };
  std::array clients{connect(), connect()};
  future<> server = executor_.spawn(serve(listener_, echo_in_three_ways));
  executor_.run_until_idle();
  ASSERT_EQ(nodes.size(), 2U);
  ASSERT_NE(nodes[0], nodes[1]);
  ASSERT_EQ(nodes[0]->parent(), nodes[1]->parent());

  std::vector<std::unique_lock<detail::futex_mutex>> held;
  for (auto* shared = nodes[0]->parent(); shared != nullptr; shared = shared->parent()) {
    held.emplace_back(shared->lock());
  }
  for (const char letter : std::string_view("abcd")) {
    ::send(clients[0].native_handle(), &letter, 1, 0);
    executor_.run_until_idle();
  }
  held.clear();
  EXPECT_EQ(sync_wait(read_text(clients[0], 4)), "abcd");
  server.cancel();
  executor_.run_until_idle();
}

TEST_F(Serve, OpenConnectionsShareNoDrainingTokenAndOneThatIsKeptIsStillStopped) {
  std::vector<std::stop_token> kept;
  const auto keep_token = [&](unix_stream peer, std::stop_token draining) -> task<> {
    kept.push_back(std::move(draining));
    static_cast<void>(co_await read_to_end(peer));
  };
  const future<> server = executor_.spawn(serve(listener_, keep_token, {}, drain_.get_token()));
  constexpr std::size_t pairs = 10;
  for (std::size_t i = 0; i < pairs; ++i) {
    const std::array clients{connect(), connect()};
    executor_.run_until_idle();
    ASSERT_EQ(kept.size(), 2 * (i + 1));
    EXPECT_NE(kept[2 * i], kept[(2 * i) + 1]);
  }
  // Sources are used again, so a server's memory does not grow with the connections it has had.
  const auto is_reused = [&](const auto& token) { return std::ranges::count(kept, token) > 1; };
  EXPECT_TRUE(std::ranges::any_of(kept, is_reused));

  EXPECT_TRUE(std::ranges::none_of(kept, &std::stop_token::stop_requested));
  drain_.request_stop();
  executor_.run_until_idle();
  EXPECT_TRUE(std::ranges::all_of(kept, &std::stop_token::stop_requested));
}

TEST_F(Serve, AHandlersOwnTokenFollowsTheServerAfterItsConnectionHasEnded) {
  std::stop_token kept;
  const auto keep_token = [&](unix_stream /*peer*/) -> task<> {
    kept = current_stop_token();
    co_return;
  };
  const unix_stream client = connect();
  future<> server = executor_.spawn(serve(listener_, keep_token));
  executor_.run_until_idle();
  EXPECT_FALSE(kept.stop_requested());
  server.cancel();
  executor_.run_until_idle();
  EXPECT_TRUE(kept.stop_requested());
}

TEST_F(Serve, BacksOffAtTheDescriptorLimitAndRecovers) {
  executor_.block_on(executor_.submit(&current_backend));  // Its reactor needs descriptors too.
  unix_stream client = connect();
  future<> server;
  {
    const descriptor_limit shortage;
    server = start();
    executor_.advance(3s);  // A loop that spun would never let this return.
  }

  EXPECT_EQ(started_, 0);
  EXPECT_THAT(log_.lines(), ::testing::Contains(HasSubstr("Too many open files")));
  executor_.advance(501ms);
  EXPECT_EQ(finish(client), "hiserving");
}

TEST_F(Serve, BadOptionsAndAClosedListenerAreThrown) {
  EXPECT_THROW(executor_.block_on(start({.max_connections = 0})), std::invalid_argument);
  EXPECT_THROW(executor_.block_on(start({.grace_period = -1s})), std::invalid_argument);
  executor_.block_on(listener_.close());
  EXPECT_THROW(executor_.block_on(start()), std::system_error);
}

task<> echo_all(tcp_stream peer) {
  const std::string text = co_await read_to_end(peer);
  co_await peer.write_all(text);
}

task<> ask(endpoint server, std::string text) {
  tcp_stream peer = co_await tcp_stream::connect(server);
  co_await peer.write_all(text);
  peer.shutdown_write();
  const std::string answer = co_await read_to_end(peer);
  EXPECT_EQ(answer, text);
}

TEST(ServeOverTcp, AnswersManyClientsAndFreesEachConnectionAsItEnds) {
  const int descriptors = descriptor_count();
  {
    work_stealing_pool pool({.threads = 2});
    tcp_listener listener = tcp_listener::bind("127.0.0.1", 0);
    const endpoint address = listener.local_endpoint();
    std::stop_source drain;
    future<> server = pool.spawn(serve(std::move(listener), echo_all, {}, drain.get_token()));
    std::vector<future<>> clients;
    clients.reserve(100);
    for (int i = 0; i < 100; ++i) clients.push_back(pool.spawn(ask(address, std::to_string(i))));
    for (future<>& client : clients) client.get();
    drain.request_stop();
    server.get();
  }
  EXPECT_EQ(descriptor_count(), descriptors);
}

}  // namespace
}  // namespace weft::testing::io_tests::serving
