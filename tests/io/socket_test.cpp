#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <vector>

#include "io_support.hpp"
#include "socket_support.hpp"

namespace weft::testing::io_tests::sockets {
namespace {

task<> talk_after_half_close(const char* address) {
  connection ends = co_await connect_on_loopback(address);
  EXPECT_EQ(ends.server.remote_endpoint(), ends.client.local_endpoint());
  EXPECT_EQ(ends.client.remote_endpoint().address(), address);
  co_await ends.client.write_all("question");
  ends.client.shutdown_write();
  const std::string question = co_await read_to_end(ends.server);
  co_await write_and_close(ends.server, "answer");
  const std::string answer = co_await read_to_end(ends.client);
  EXPECT_EQ(question + answer, "questionanswer");
}

TEST(Tcp, TheAnswerComesAfterAHalfClose) { sync_wait(talk_after_half_close("127.0.0.1")); }

TEST(Tcp, WorksOverIpv6) {
  if (!has_ipv6()) GTEST_SKIP() << "no IPv6 on loopback";
  sync_wait(talk_after_half_close("::1"));
  EXPECT_EQ(option_of(tcp_listener::bind("::1", 0, {.v6_only = true}), IPPROTO_IPV6, IPV6_V6ONLY),
            1);
}

TEST(Endpoint, PrintsAndRefusesClearly) {
  EXPECT_EQ(endpoint("::1", 80).to_string(), "[::1]:80");
  EXPECT_EQ(endpoint("localhost", 65'535).to_string(), "127.0.0.1:65535");
  EXPECT_THROW(endpoint("127.0.0.1", 65'536), std::invalid_argument);
  EXPECT_THROW(endpoint("127.0.0.1", -1), std::invalid_argument);
  EXPECT_THROW(endpoint("", 80), std::invalid_argument);
  EXPECT_THROW(endpoint("a-name", 80), std::invalid_argument);
  EXPECT_THROW(endpoint(std::string_view("127.0.0.1\0x", 11), 80), std::invalid_argument);
}

IO_TEST(Tcp, ConnectResolvesAName) {
  tcp_listener listener = tcp_listener::bind("localhost", 0);
  const tcp_stream client =
      co_await tcp_stream::connect("localhost", listener.local_endpoint().port());
  EXPECT_EQ(client.remote_endpoint(), listener.local_endpoint());
}

IO_TEST(Tcp, AnUnknownHostIsNamed) {
  // Malformed, so that no name server is asked.
  const failure seen = co_await failure_of(tcp_stream::connect("no..such", 80));
  EXPECT_EQ(seen.code, errc::host_not_found);
  EXPECT_THAT(seen.what, HasSubstr("resolve no..such"));
}

IO_TEST(Tcp, ConnectTriesEachAddressAndNamesThemAll) {
  const std::array<refusing_port, 2> dead;
  tcp_listener listener = tcp_listener::bind("127.0.0.1", 0);
  std::vector<endpoint> candidates{dead[0].address(), dead[1].address()};
  const failure seen = co_await failure_of(tcp_stream::connect(candidates));
  EXPECT_EQ(seen.code, std::errc::connection_refused);
  EXPECT_THAT(seen.what, HasSubstr(candidates[0].to_string()));
  EXPECT_THAT(seen.what, HasSubstr(candidates[1].to_string()));
  candidates.push_back(listener.local_endpoint());
  const tcp_stream client = co_await tcp_stream::connect(candidates);
  EXPECT_EQ(client.remote_endpoint(), listener.local_endpoint());
}

IO_TEST(Tcp, AConnectThatHangsCanBeTimedOut) {
  tcp_listener full = tcp_listener::bind("127.0.0.1", 0, {.backlog = 0});
  const tcp_stream queued = co_await tcp_stream::connect(full.local_endpoint());
  descriptor backlog = descriptor::duplicate(full.native_handle());
  co_await backlog.wait_readable();
  const failure seen =
      co_await failure_of(with_timeout(tcp_stream::connect(full.local_endpoint()), 10ms));
  EXPECT_EQ(seen.kind, failure::timeout);
}

IO_TEST(Tcp, OptionsReachTheSocketAndNothingSurvivesExec) {
  connection ends = co_await connect_on_loopback();
  ends.client.set_no_delay(true);
  ends.client.set_keep_alive(true);
  ends.client.set_receive_buffer_size(10'000);
  EXPECT_EQ(option_of(ends.client, IPPROTO_TCP, TCP_NODELAY), 1);
  EXPECT_EQ(option_of(ends.client, SOL_SOCKET, SO_KEEPALIVE), 1);
  EXPECT_EQ(option_of(ends.client, SOL_SOCKET, SO_RCVBUF), 20'000);  // Linux doubles it.
  EXPECT_THROW(ends.client.set_send_buffer_size(0), std::invalid_argument);
  EXPECT_EQ(::fcntl(ends.client.native_handle(), F_GETFD), FD_CLOEXEC);
  EXPECT_EQ(::fcntl(ends.server.native_handle(), F_GETFD), FD_CLOEXEC);
}

TEST(Tcp, OnlyReusePortSharesAPort) {
  const tcp_listener first = tcp_listener::bind("127.0.0.1", 0, {.reuse_port = true});
  const endpoint shared = first.local_endpoint();
  EXPECT_TRUE(tcp_listener::bind(shared, {.reuse_port = true}).is_open());
  EXPECT_THAT([&] { return tcp_listener::bind(shared); },
              ::testing::ThrowsMessage<std::system_error>(HasSubstr("bind " + shared.to_string())));
}

IO_TEST(Tcp, ClosingAListenerAbortsEveryAcceptAndFreesThePort) {
  tcp_listener listener = tcp_listener::bind("127.0.0.1", 0);
  const endpoint address = listener.local_endpoint();
  auto both = co_await when_all(failure_of(listener.accept()),
                                failure_when(listener.accept(), listener.close()));
  EXPECT_EQ(std::get<0>(both).code, std::errc::bad_file_descriptor);
  EXPECT_EQ(std::get<1>(both).code, std::errc::bad_file_descriptor);
  EXPECT_TRUE(tcp_listener::bind(address).is_open());
}

IO_TEST(Adopt, TakesTheRightKindOfSocketAndLeavesAnyOtherOpen) {
  const tcp_listener original = tcp_listener::bind("127.0.0.1", 0);
  const int fd = ::dup(original.native_handle());
  EXPECT_THROW(static_cast<void>(tcp_stream::adopt(fd)), std::invalid_argument);
  EXPECT_THROW(static_cast<void>(udp_socket::adopt(fd)), std::invalid_argument);
  EXPECT_THROW(static_cast<void>(unix_listener::adopt(fd)), std::invalid_argument);
  EXPECT_THROW(static_cast<void>(tcp_stream::adopt(-1)), std::system_error);
  tcp_listener listener = tcp_listener::adopt(fd);
  const tcp_stream client = co_await tcp_stream::connect(original.local_endpoint());
  const tcp_stream accepted = co_await listener.accept();
  const tcp_stream adopted = tcp_stream::adopt(::dup(accepted.native_handle()));
  EXPECT_EQ(adopted.remote_endpoint(), client.local_endpoint());
}

IO_TEST(Udp, ReportsTheSenderAndTruncation) {
  udp_socket sender = udp_socket::bind("127.0.0.1", 0);
  udp_socket receiver = udp_socket::bind("127.0.0.1", 0);
  std::string room(4, '-');
  co_await sender.send_to("abcdef", receiver.local_endpoint());
  const datagram cut = co_await receiver.receive_from(room);
  EXPECT_TRUE(cut.truncated);
  EXPECT_EQ(room.substr(0, cut.size), "abcd");
  EXPECT_EQ(cut.sender, sender.local_endpoint());

  sender.connect(receiver.local_endpoint());
  for (const std::string_view text : std::vector<std::string_view>{"1234", ""}) {
    auto both = co_await when_all(receiver.receive_from(room), sender.send(text));
    EXPECT_FALSE(std::get<0>(both).truncated);
    EXPECT_EQ(room.substr(0, std::get<0>(both).size), text);
  }
}

IO_TEST(Udp, AnOversizedDatagramIsAnErrorAndSilenceATimeout) {
  udp_socket socket = udp_socket::bind("127.0.0.1", 0);
  std::string huge(70'000, 'x');
  const failure sent = co_await failure_of(socket.send_to(huge, socket.local_endpoint()));
  EXPECT_EQ(sent.code, std::errc::message_size);
  const failure received = co_await failure_of(with_timeout(socket.receive_from(huge), 1ms));
  EXPECT_EQ(received.kind, failure::timeout);
}

IO_TEST(Unix, ConnectsByPathAndByAbstractName) {
  const scratch_folder folder;
  const std::vector<std::string> paths{folder / "socket", '\0' + (folder / "abstract").string()};
  for (const std::string& path : paths) {
    unix_listener listener = unix_listener::bind(path);
    unix_stream client = co_await unix_stream::connect(path);
    unix_stream server = co_await listener.accept();
    co_await write_and_close(client, "hello");
    const std::string received = co_await read_to_end(server);
    EXPECT_EQ(received, "hello");
  }
  const failure seen = co_await failure_of(unix_stream::connect(folder / "missing"));
  EXPECT_EQ(seen.code, std::errc::no_such_file_or_directory);
  EXPECT_THAT(seen.what, HasSubstr("/missing"));
  EXPECT_THROW(static_cast<void>(unix_listener::bind(std::string(108, 'x'))),
               std::invalid_argument);
}

TEST(Unix, ConnectWaitsWhileTheBacklogIsFull) {
  const scratch_folder folder;
  test_executor executor;
  unix_listener listener = unix_listener::bind(folder / "socket", {.backlog = 0});
  const unix_stream first = executor.block_on(unix_stream::connect(folder / "socket"));
  future<unix_stream> second = executor.spawn(unix_stream::connect(folder / "socket"));
  executor.advance(1s);
  EXPECT_FALSE(second.is_ready());
  EXPECT_TRUE(executor.block_on(listener.accept()).is_open());
  EXPECT_TRUE(executor.block_on(second).is_open());
}

IO_TEST(Host, ThatIsAmbiguousIsRefusedByName) {
  for (const char* const host : {"*", "8080", "0", "010.0.0.1", "127.1", "0x7f.0.0.1", "127.0.0.01",
                                 "192.168.001.009", "4294967296"}) {
    const std::string named = std::string("'") + host + "' is ambiguous";
    const auto make = [host] { return endpoint(host, 80); };
    EXPECT_THAT(make, ::testing::ThrowsMessage<std::invalid_argument>(HasSubstr(named)));
    const failure seen = co_await failure_of(resolve(host, 80));
    EXPECT_THAT(seen.what, HasSubstr(named));
  }
  for (const char* const host : {"0.0.0.0", "10.0.0.1", "::", "::ffff:10.0.0.1"}) {
    EXPECT_EQ(endpoint(host, 80).address(), host);
  }
}

}  // namespace
}  // namespace weft::testing::io_tests::sockets
