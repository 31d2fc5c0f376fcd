// The step that races a server's address against ones that refuse.

#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include <weft/io.hpp>

#include "stress/branch.hpp"
#include "stress/checks.hpp"

namespace weft::stress {
namespace {

/// Ends with a reset, since lingering connections would use up the ports in a long run.
task<> connect_and_reset(std::vector<io::endpoint> candidates, io::tcp_connect_options options,
                         io::endpoint live) {
  const stays_home guard;
  io::tcp_stream peer = co_await io::tcp_stream::connect(candidates, options);
  check(peer.remote_endpoint() == live, "a race is won by the address that answers");
  check(!options.local || peer.local_endpoint().address() == options.local->address(),
        "a connection comes from the chosen address");
  peer.abort();
}

}  // namespace

task<> race_addresses(branch self) {
  // While this holds the port, no one can listen on it at all addresses, so the others refuse.
  const io::tcp_listener listener = io::tcp_listener::bind("127.0.1.1", 0);
  const io::endpoint live = listener.local_endpoint();
  std::vector<task<>> clients;
  for (int left = self.rng.between(1, 3); left > 0; --left) {
    std::vector<io::endpoint> candidates;
    for (int i = self.rng.between(2, 5); i > 0; --i) {
      candidates.emplace_back("127.0.2." + std::to_string(i), live.port());
    }
    self.rng.pick(candidates) = live;
    io::tcp_connect_options options{.attempt_delay = std::chrono::milliseconds(10)};
    if (self.rng.one_in(2)) options.local = io::endpoint("127.0.3.1", 0);
    task<> client = connect_and_reset(std::move(candidates), options, live);
    clients.push_back(maybe_cut_short(self.shared, self.rng.split(), std::move(client)));
  }
  co_await when_all(clients);
}

}  // namespace weft::stress
