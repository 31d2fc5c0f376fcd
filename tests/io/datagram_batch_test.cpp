// Several datagrams a call.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "io_support.hpp"
#include "socket_support.hpp"

namespace weft::testing::io_tests::batches {
namespace {

using ::testing::ElementsAre;
using texts = std::vector<std::string>;

struct udp_pair {
  udp_socket sender = udp_socket::bind("127.0.0.1", 0);
  udp_socket receiver = udp_socket::bind("127.0.0.1", 0);
  endpoint to = receiver.local_endpoint();
};

task<std::size_t> send_texts(udp_socket& sender, const texts& all, std::optional<endpoint> to) {
  std::vector<outgoing_datagram> list;
  for (const std::string& each : all) list.push_back({each, to});
  return sender.send_many(list);
}

/// One call. What was truncated ends in "...".
task<texts> receive_texts(udp_socket& receiver, std::size_t count, std::size_t size = 8) {
  texts rooms(count, std::string(size, '-'));
  const std::vector<mutable_buffer> buffers(rooms.begin(), rooms.end());
  const std::vector<datagram> received = co_await receiver.receive_many(buffers);
  rooms.resize(received.size());
  for (std::size_t i = 0; i < rooms.size(); ++i) {
    rooms[i].resize(received[i].size);
    if (received[i].truncated) rooms[i] += "...";
  }
  co_return rooms;
}

IO_TEST(UdpBatch, EachDatagramHasItsOwnAddressSizeAndTruncation) {
  udp_pair ends;
  const endpoint from = ends.sender.local_endpoint();
  const std::array<outgoing_datagram, 4> list{
      {{"too long", ends.to}, {"back", from}, {"", ends.to}, {"fits", ends.to}}};
  const std::size_t sent = co_await ends.sender.send_many(list);
  EXPECT_EQ(sent, 4);
  co_await ends.receiver.send_to("own", ends.to);
  const texts first = co_await receive_texts(ends.receiver, 2, 4);
  EXPECT_THAT(first, ElementsAre("too ...", ""));

  std::array<std::array<char, 4>, 3> rooms{};
  const std::array<mutable_buffer, 3> buffers{rooms[0], rooms[1], rooms[2]};
  const std::vector<datagram> rest = co_await ends.receiver.receive_many(buffers);
  using ::testing::FieldsAre;
  EXPECT_THAT(rest, ElementsAre(FieldsAre(4, false, from), FieldsAre(3, false, ends.to)));
  const texts returned = co_await receive_texts(ends.sender, 2);
  EXPECT_THAT(returned, ElementsAre("back"));
}

IO_TEST(UdpBatch, WhatACallLeavesIsForTheNext) {
  udp_pair ends;
  std::mt19937 random(1);
  for (int round = 0; round < 20; ++round) {
    texts unsent(1 + (random() % 100));
    for (std::string& each : unsent) each = std::to_string(random() % 100'000);
    const texts expected = unsent;
    while (!unsent.empty()) {
      const std::size_t sent = co_await send_texts(ends.sender, unsent, ends.to);
      EXPECT_EQ(sent, std::min<std::size_t>(unsent.size(), 64));
      unsent.erase(unsent.begin(), unsent.begin() + static_cast<std::ptrdiff_t>(sent));
    }
    texts arrived;
    while (arrived.size() < expected.size()) {
      const std::size_t buffers = 1 + (random() % 100);
      const texts more = co_await receive_texts(ends.receiver, buffers);
      EXPECT_LE(more.size(), std::min<std::size_t>(buffers, 64));
      arrived.insert(arrived.end(), more.begin(), more.end());
    }
    EXPECT_EQ(arrived, expected);
  }
}

IO_TEST(UdpBatch, ADatagramThatCannotGoEndsTheBatchAndFailsTheNext) {
  udp_pair ends;
  texts list{"before", std::string(70'000, 'x'), "after"};
  const std::size_t sent = co_await send_texts(ends.sender, list, ends.to);
  EXPECT_EQ(sent, 1);
  list.erase(list.begin());
  const failure seen = co_await failure_of(send_texts(ends.sender, list, ends.to));
  EXPECT_EQ(seen.code, std::errc::message_size);
  EXPECT_THAT(seen.what, HasSubstr("to " + ends.to.to_string()));
  const texts arrived = co_await receive_texts(ends.receiver, 3);
  EXPECT_THAT(arrived, ElementsAre("before"));
}

IO_TEST(UdpBatch, ARefusalEndsABatchAndCostsNoDatagramThatHadArrived) {
  udp_pair ends;
  ends.sender.connect(ends.to);
  co_await ends.receiver.send_to("queued", ends.sender.local_endpoint());
  ends.receiver.connect(ends.to);  // It keeps the port, but refuses everyone else.
  const texts list{"refused", "unsent"};
  const std::size_t sent = co_await send_texts(ends.sender, list, std::nullopt);
  EXPECT_EQ(sent, 1);
  co_await ends.sender.send("refused too");  // The batch has used the first refusal up.
  block_until_ready(ends.sender.native_handle(), POLLERR);
  const failure seen = co_await failure_of(receive_texts(ends.sender, 2));
  EXPECT_EQ(seen.code, std::errc::connection_refused);
  const texts arrived = co_await receive_texts(ends.sender, 2);
  EXPECT_THAT(arrived, ElementsAre("queued"));
}

IO_TEST(UdpBatch, AReceiveErrorInMidBatchIsKeptForTheNextCall) {
  udp_pair ends;
  const texts list{"first", "second", "third"};
  static_cast<void>(co_await send_texts(ends.sender, list, ends.to));
  std::string good(8, '-');
  void* const read_only = ::mmap(nullptr, 8, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const std::array<mutable_buffer, 2> buffers{good, std::span(static_cast<char*>(read_only), 8)};
  const std::vector<datagram> received = co_await ends.receiver.receive_many(buffers);
  ::munmap(read_only, 8);
  EXPECT_EQ(received.size(), 1);
  const failure seen = co_await failure_of(receive_texts(ends.receiver, 2));
  EXPECT_EQ(seen.code, std::errc::bad_address);
  const texts rest = co_await receive_texts(ends.receiver, 2);
  EXPECT_THAT(rest, ElementsAre("third"));
}

/// UDP on loopback never runs out of room, so this puts Unix datagram sockets in their place.
void make_congestible(udp_pair& ends) {
  std::array<int, 2> local{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_DGRAM, 0, local.data()), 0);
  const int least = 1;
  ::setsockopt(local[0], SOL_SOCKET, SO_SNDBUF, &least, sizeof least);
  ::dup3(local[0], ends.sender.native_handle(), O_CLOEXEC);
  ::dup3(local[1], ends.receiver.native_handle(), O_CLOEXEC);
  for (const int each : local) ::close(each);
}

IO_TEST(UdpBatch, ASendTakesWhatFitsThenWaitsAndIfCancelledHasSentNothing) {
  udp_pair ends;
  make_congestible(ends);
  const texts filling(64, "fill");
  const std::size_t sent = co_await send_texts(ends.sender, filling, std::nullopt);
  EXPECT_LT(sent, filling.size());
  const texts cancelled{"never", "sent"};
  const failure seen =
      co_await failure_of(with_timeout(send_texts(ends.sender, cancelled, std::nullopt), 1ms));
  EXPECT_EQ(seen.kind, failure::timeout);

  const auto make_room = [&]() -> task<> {
    const texts drained = co_await receive_texts(ends.receiver, 64);
    EXPECT_EQ(drained, texts(sent, "fill"));
  };
  const texts waiting{"one", "two"};
  const failure later =
      co_await failure_when(send_texts(ends.sender, waiting, std::nullopt), make_room());
  EXPECT_EQ(later.kind, failure::none);
  const texts arrived = co_await receive_texts(ends.receiver, 4);
  EXPECT_EQ(arrived, waiting);
}

task<> send_and_stop(udp_pair& ends, const texts& list, int round, std::stop_source& stop) {
  if (round % 2 == 0) co_await settle();
  if (round % 3 == 0) stop.request_stop();
  static_cast<void>(co_await send_texts(ends.sender, list, ends.to));
  if (round % 3 == 1) co_await settle();
  stop.request_stop();
}

task<texts> receive_unless_stopped(udp_socket& receiver, std::stop_token stop) {
  try {
    co_return co_await with_stop_token(receive_texts(receiver, 4), stop);
  } catch (const cancelled_error&) {
    co_return texts();
  }
}

IO_TEST(UdpBatch, ACancelledReceiveLosesNothing) {
  udp_pair ends;
  int cancelled = 0;
  for (int round = 0; round < 12; ++round) {
    const texts list{std::to_string(round), "more"};
    std::stop_source stop;
    auto both = co_await when_all(receive_unless_stopped(ends.receiver, stop.get_token()),
                                  send_and_stop(ends, list, round, stop));
    texts arrived = std::get<0>(both);
    if (arrived.empty()) {
      ++cancelled;
      arrived = co_await receive_texts(ends.receiver, 4);
    }
    EXPECT_EQ(arrived, list);
  }
  EXPECT_GT(cancelled, 0);
  EXPECT_LT(cancelled, 12);
}

IO_TEST(UdpBatch, EmptyListsMissingPeersAndClosedSockets) {
  udp_pair ends;
  const std::size_t sent = co_await ends.sender.send_many({});
  EXPECT_EQ(sent, 0);
  EXPECT_THROW(static_cast<void>(ends.receiver.receive_many({})), std::invalid_argument);
  const texts list{"to no one"};
  const failure unaddressed = co_await failure_of(send_texts(ends.sender, list, std::nullopt));
  EXPECT_EQ(unaddressed.code, std::errc::destination_address_required);
  const failure aborted =
      co_await failure_when(receive_texts(ends.receiver, 2), ends.receiver.close());
  EXPECT_EQ(aborted.code, std::errc::bad_file_descriptor);
}

}  // namespace
}  // namespace weft::testing::io_tests::batches
