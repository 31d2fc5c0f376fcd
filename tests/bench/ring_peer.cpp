#include <liburing.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <vector>

#include "echo_client.hpp"

namespace bench {
namespace {

struct ring_client {
  int fd = -1;
  bool sending = false;
  std::array<char, 1024> data{};
};

/// Sends `size` bytes back, or with none receives more.
void queue_next(io_uring& ring, ring_client& client, std::size_t size) {
  io_uring_sqe* const entry = io_uring_get_sqe(&ring);
  client.sending = size > 0;
  if (client.sending) {
    io_uring_prep_send(entry, client.fd, client.data.data(), size, MSG_NOSIGNAL);
  } else {
    io_uring_prep_recv(entry, client.fd, client.data.data(), client.data.size(), 0);
  }
  io_uring_sqe_set_data(entry, &client);
}

}  // namespace

void echo_on_bare_ring(echo_service service) {
  const auto [listener, connections, answers_once] = service;
  io_uring ring{};
  open_ring(ring, connections);
  std::vector<ring_client> clients(static_cast<std::size_t>(connections));
  for (ring_client& client : clients) {
    client.fd = static_cast<int>(checked_call(::accept(listener, nullptr, nullptr), "accept"));
    queue_next(ring, client, 0);
  }
  for (int open = connections; open > 0;) {
    io_uring_submit_and_wait(&ring, 1);
    for (io_uring_cqe* done = nullptr; io_uring_peek_cqe(&ring, &done) == 0;
         io_uring_cqe_seen(&ring, done)) {
      ring_client& client = *static_cast<ring_client*>(io_uring_cqe_get_data(done));
      if (done->res > 0) {
        queue_next(ring, client, client.sending ? 0 : static_cast<std::size_t>(done->res));
      } else {
        ::close(client.fd);
        --open;
      }
    }
  }
  io_uring_queue_exit(&ring);
  ::close(listener);
}

}  // namespace bench
