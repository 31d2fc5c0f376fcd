#include "uncounted.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <stdexcept>
#include <system_error>
#include <thread>

namespace counts {
namespace {

using echo_message = std::array<int, 16>;

void require(bool succeeded, const char* call) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), call);
}

void send_message(int fd, int turn) {
  const echo_message request{fd, turn};
  require(::send(fd, request.data(), sizeof request, MSG_NOSIGNAL) == sizeof request, "send");
}

void expect_message(int fd, int turn) {
  echo_message reply{};
  require(::recv(fd, reply.data(), sizeof reply, MSG_WAITALL) >= 0, "recv");
  if (reply != echo_message{fd, turn}) throw std::runtime_error("the echo is wrong");
}

}  // namespace

meeting::meeting(int threads) {
  ::pthread_barrier_init(&barrier_, nullptr, static_cast<unsigned>(threads));
}

meeting::~meeting() { ::pthread_barrier_destroy(&barrier_); }

void meeting::attend() noexcept { ::pthread_barrier_wait(&barrier_); }

finish_line::finish_line(std::int64_t count) : missing_(count) { ::sem_init(&all_arrived_, 0, 0); }

finish_line::~finish_line() { ::sem_destroy(&all_arrived_); }

void finish_line::arrive() noexcept {
  if (--missing_ == 0) ::sem_post(&all_arrived_);
}

void finish_line::wait() noexcept {
  while (::sem_wait(&all_arrived_) != 0) continue;  // A signal.
}

echo_clients::echo_clients(int port, int connections) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(static_cast<std::uint16_t>(port));
  for (int i = 0; i < connections; ++i) {
    const int fd = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(fd >= 0, "socket");
    sockets_.push_back(fd);
    require(::connect(fd, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0, "connect");
  }
}

echo_clients::~echo_clients() {
  for (const int fd : sockets_) ::close(fd);
}

void echo_clients::exchange(int times) const {
  for (int turn = 0; turn <= times; ++turn) {
    for (const int fd : sockets_) {
      if (turn > 0) expect_message(fd, turn - 1);
      if (turn < times) send_message(fd, turn);
    }
  }
}

void add_one(float* values) noexcept {
  for (int i = 0; i < floats_per_step; ++i) values[i] += 1;
}

void take_turns(void (*first)(), void (*second)(), int turns) {
  meeting both(2);
  const auto play = [&](void (*act)(), int parity) {
    for (int step = 0; step < 2 * turns; ++step) {
      if (step % 2 == parity) act();
      both.attend();
    }
  };
  const std::jthread one([&] { play(first, 0); });
  const std::jthread other([&] { play(second, 1); });
}

}  // namespace counts
