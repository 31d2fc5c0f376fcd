// The step that sends and receives several datagrams a call, while both ends are cut short.

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <weft/io.hpp>

#include "stress/branch.hpp"
#include "stress/checks.hpp"

namespace weft::stress {
namespace {

/// Each datagram is one byte: its number. All together fill a fraction of a socket's buffer.
struct numbered_datagrams {
  explicit numbered_datagrams(int count) : numbers(static_cast<std::size_t>(count), '\0') {
    std::iota(numbers.begin(), numbers.end(), '\0');
    socket.connect(socket.local_endpoint());
  }

  io::udp_socket socket = io::udp_socket::bind("127.0.1.1", 0);
  std::string numbers;
  std::size_t sent = 0;
  std::string arrived;
};

task<> send_one_batch(numbered_datagrams& all, random_source rng) {
  const stays_home guard;
  co_await random_delay(rng);
  std::vector<io::outgoing_datagram> batch(rng.size_up_to(8));
  batch.resize(std::min(batch.size(), all.numbers.size() - all.sent));
  for (std::size_t i = 0; i < batch.size(); ++i) {
    batch[i].buffer = std::span(all.numbers).subspan(all.sent + i, 1);
  }
  const std::size_t count = co_await all.socket.send_many(batch);
  all.sent += count;
}

task<> receive_one_batch(numbered_datagrams& all, random_source rng) {
  const stays_home guard;
  std::string room(rng.size_up_to(8), '\0');
  std::vector<io::mutable_buffer> buffers;
  for (char& each : room) buffers.emplace_back(std::span(&each, 1));
  const std::vector<io::datagram> got = co_await all.socket.receive_many(buffers);
  check(!got.empty(), "a batch has a datagram");
  all.arrived.append(room, 0, got.size());
}

task<> send_in_batches(world& shared, numbered_datagrams& all, random_source rng) {
  while (all.sent < all.numbers.size()) {
    co_await maybe_cut_short(shared, rng.split(), send_one_batch(all, rng.split()));
  }
}

/// If a cancellation lost a datagram, this would never end.
task<> receive_in_batches(world& shared, numbered_datagrams& all, random_source rng) {
  while (all.arrived.size() < all.numbers.size()) {
    co_await maybe_cut_short(shared, rng.split(), receive_one_batch(all, rng.split()));
  }
}

}  // namespace

task<> exchange_datagram_batches(branch self) {
  numbered_datagrams all(self.rng.between(1, 24));
  co_await when_all(receive_in_batches(self.shared, all, self.rng.split()),
                    send_in_batches(self.shared, all, self.rng.split()));
  // A sender that moves to another CPU may overtake itself.
  check(std::ranges::is_permutation(all.arrived, all.numbers), "each datagram arrives once");
}

}  // namespace weft::stress
