// Steps that use sockets and streams in memory, all within this process.

#include <array>
#include <stop_token>
#include <system_error>
#include <utility>

#include <weft/io.hpp>

#include "stress/branch.hpp"
#include "stress/checks.hpp"
#include "stress/transfer.hpp"

namespace weft::stress {
namespace {

/// Ends with a reset, since lingering connections would use up the ports in a long run.
struct short_lived_stream {
  ~short_lived_stream() { stream.abort(); }

  io::tcp_stream stream;
};

task<> accept_into(io::tcp_listener& listener, io::tcp_stream& accepted) {
  const stays_home guard;
  accepted = co_await listener.accept();
}

/// If a timeout lost the connection, this would never end.
task<> accept_with_timeouts(io::tcp_listener& listener, io::tcp_stream& accepted,
                            random_source rng) {
  while (!accepted.is_open()) co_await with_random_timeout(accept_into(listener, accepted), rng);
}

task<> connect_into(const io::tcp_listener& listener, io::tcp_stream& connected,
                    random_source rng) {
  co_await random_delay(rng);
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

task<> close_soon(io::handle& target, random_source rng) {
  co_await random_delay(rng);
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

task<> run_client(const io::tcp_listener& listener, random_source rng) {
  short_lived_stream client;
  co_await connect_into(listener, client.stream, rng);
  std::array<char, 2> greeting{};
  try {
    co_await client.stream.read_exactly(greeting);
  } catch (const io::transfer_error& error) {
    check(error.code() == io::errc::end_of_stream, "only a cancelled handler sends no greeting");
    co_return;
  }
  check(greeting == std::array{'h', 'i'}, "a server greets each client");
}

task<> run_clients_and_drain(branch& self, const io::tcp_listener& listener,
                             std::stop_source& drain) {
  co_await when_all(
      run_client(listener, self.rng.split()),
      elsewhere(self.shared, self.rng.split(), run_client(listener, self.rng.split())));
  drain.request_stop();
}

}  // namespace

task<> talk_over_tcp(branch self) {
  io::tcp_listener listener = io::tcp_listener::bind("127.0.0.1", 0);
  short_lived_stream client;
  short_lived_stream server;
  co_await when_all(elsewhere(self.shared, self.rng.split(),
                              accept_with_timeouts(listener, server.stream, self.rng.split())),
                    connect_into(listener, client.stream, self.rng.split()));
  co_await transfer(self, client.stream, server.stream);
}

task<> talk_over_pair(branch self) {
  std::pair<io::unix_stream, io::unix_stream> ends = io::unix_stream::pair();
  ends.first.set_send_buffer_size(1);  // The least that the kernel allows, so that writes wait.
  co_await transfer(self, ends.first, ends.second);
}

task<> talk_in_memory(branch self) {
  auto ends = io::memory_stream::pair(
      {.capacity = self.rng.between(64, 4096), .max_read_size = self.rng.between(64, 4096)});
  co_await transfer(self, ends.first, ends.second);
}

task<> close_under_reader(branch self) {
  std::pair<io::unix_stream, io::unix_stream> ends = io::unix_stream::pair();
  co_await when_all(
      read_until_closed(ends.first),
      elsewhere(self.shared, self.rng.split(), close_soon(ends.first, self.rng.split())));
}

task<> serve_clients(branch self) {
  io::tcp_listener listener = io::tcp_listener::bind("127.0.0.1", 0);
  std::stop_source drain;
  const io::serve_options options{.max_connections = self.rng.between(1, 2)};
  task<> server = io::serve(listener, &greet, options, drain.get_token());
  co_await when_all(elsewhere(self.shared, self.rng.split(), std::move(server)),
                    run_clients_and_drain(self, listener, drain));
}

}  // namespace weft::stress
