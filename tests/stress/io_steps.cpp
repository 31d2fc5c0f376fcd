// Steps that use sockets, all within this process.

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <stop_token>
#include <system_error>
#include <utility>
#include <vector>

#include <weft/io.hpp>

#include "stress/branch.hpp"
#include "stress/verdict.hpp"

namespace weft::stress {
namespace {

/// Ends with a reset, since lingering connections would use up the ports in a long run.
struct short_lived_stream {
  ~short_lived_stream() { stream.abort(); }

  io::tcp_stream stream;
};

/// So that a byte which is lost or comes twice shows in the next.
std::byte byte_at(std::size_t position) { return static_cast<std::byte>(position % 251); }

task<> write_piece(io::stream& sink, std::span<const std::byte>& rest, dice& roll) {
  const stays_home guard;
  const auto piece = rest.first(std::min<std::size_t>(rest.size(), 1U << roll.between(6, 14)));
  std::size_t written = piece.size();
  try {
    co_await with_timeout(sink.write_all(piece), roll.moment());
  } catch (const timeout_error& late) {
    written = late.bytes_transferred();
  }
  rest = rest.subspan(written);
}

task<> write_pattern(world& shared, io::stream& sink, std::size_t size, dice roll) {
  std::vector<std::byte> bytes(size);
  for (std::size_t i = 0; i < size; ++i) bytes[i] = byte_at(i);
  for (std::span<const std::byte> rest = bytes; !rest.empty();) {
    co_await elsewhere(shared, roll.split(), write_piece(sink, rest, roll));
  }
}

task<> read_piece(io::stream& source, std::size_t& position) {
  const stays_home guard;
  std::vector<std::byte> room(4096);
  const std::size_t count = co_await source.read_some(room);
  check(count > 0, "a stream ends only after its last byte");
  for (const std::byte each : std::span(room).first(count)) {
    check(each == byte_at(position++), "a timeout loses no byte and repeats none");
  }
}

task<> read_pattern(io::stream& source, std::size_t size, dice roll) {
  for (std::size_t position = 0; position < size;) {
    co_await hurry(read_piece(source, position), roll);
  }
}

task<> transfer(branch& self, io::socket_stream& sink, io::socket_stream& source) {
  const auto size = static_cast<std::size_t>(self.roll.between(1, 1 << self.roll.below(15)));
  co_await when_all(
      elsewhere(self.shared, self.roll.split(), read_pattern(source, size, self.roll.split())),
      write_pattern(self.shared, sink, size, self.roll.split()));
}

task<> accept_into(io::tcp_listener& listener, io::tcp_stream& accepted) {
  const stays_home guard;
  accepted = co_await listener.accept();
}

/// If a timeout lost the connection, this would never end.
task<> accept_impatiently(io::tcp_listener& listener, io::tcp_stream& accepted, dice roll) {
  while (!accepted.is_open()) co_await hurry(accept_into(listener, accepted), roll);
}

task<> connect_into(const io::tcp_listener& listener, io::tcp_stream& connected, dice roll) {
  co_await dawdle(roll);
  const io::endpoint address = listener.local_endpoint();
  connected = co_await io::tcp_stream::connect(address);
  connected.set_no_delay(true);
}

task<> read_until_closed(io::stream& source) {
  const stays_home guard;
  std::array<char, 1> room{};
  try {
    static_cast<void>(co_await source.read_some(room));
    fail("a read ends only for a reason");
  } catch (const std::system_error& error) {
    check(error.code() == std::errc::bad_file_descriptor, "closing fails the pending read");
  }
}

task<> close_soon(io::handle& target, dice roll) {
  co_await dawdle(roll);
  const stays_home guard;
  co_await target.close();
}

task<> greet(io::tcp_stream peer) {
  try {
    co_await peer.write_all("hi");
  } catch (const io::transfer_error&) {  // NOLINT(bugprone-empty-catch)
    // A cancelled client has reset the connection.
  }
}

task<> visit_server(const io::tcp_listener& listener, dice roll) {
  short_lived_stream visitor;
  co_await connect_into(listener, visitor.stream, roll);
  std::array<char, 2> greeting{};
  try {
    co_await visitor.stream.read_exactly(greeting);
  } catch (const io::transfer_error& error) {
    check(error.code() == io::errc::end_of_stream, "only a cancelled handler sends no greeting");
    co_return;
  }
  check(greeting == std::array{'h', 'i'}, "a server greets each client");
}

task<> visit_and_drain(branch& self, const io::tcp_listener& listener, std::stop_source& drain) {
  co_await when_all(
      visit_server(listener, self.roll.split()),
      elsewhere(self.shared, self.roll.split(), visit_server(listener, self.roll.split())));
  drain.request_stop();
}

}  // namespace

task<> talk_over_tcp(branch self) {
  io::tcp_listener listener = io::tcp_listener::bind("127.0.0.1", 0);
  short_lived_stream client;
  short_lived_stream server;
  co_await when_all(elsewhere(self.shared, self.roll.split(),
                              accept_impatiently(listener, server.stream, self.roll.split())),
                    connect_into(listener, client.stream, self.roll.split()));
  co_await transfer(self, client.stream, server.stream);
}

task<> talk_over_pair(branch self) {
  std::pair<io::unix_stream, io::unix_stream> ends = io::unix_stream::pair();
  ends.first.set_send_buffer_size(1);  // The least that the kernel allows, so that writes wait.
  co_await transfer(self, ends.first, ends.second);
}

task<> close_under_reader(branch self) {
  std::pair<io::unix_stream, io::unix_stream> ends = io::unix_stream::pair();
  co_await when_all(
      read_until_closed(ends.first),
      elsewhere(self.shared, self.roll.split(), close_soon(ends.first, self.roll.split())));
}

task<> serve_clients(branch self) {
  io::tcp_listener listener = io::tcp_listener::bind("127.0.0.1", 0);
  std::stop_source drain;
  const io::serve_options options{.max_connections = self.roll.between(1, 2)};
  task<> server = io::serve(listener, &greet, options, drain.get_token());
  co_await when_all(elsewhere(self.shared, self.roll.split(), std::move(server)),
                    visit_and_drain(self, listener, drain));
}

}  // namespace weft::stress
