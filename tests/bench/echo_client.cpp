#include "echo_client.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <system_error>
#include <thread>
#include <vector>

#include "harness.hpp"

namespace bench {
namespace {

constexpr int round_trips = 60'000;
constexpr long message_bytes = 64;
using message = std::array<std::int64_t, message_bytes / sizeof(std::int64_t)>;

struct connection {
  int fd = -1;
  std::int64_t number = 0;
  double sent_at = 0;
};

int tcp_socket() {
  const auto fd = static_cast<int>(checked_call(::socket(AF_INET, SOCK_STREAM, 0), "socket"));
  const int on = 1;  // Accepted sockets inherit it.
  checked_call(::setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
  return fd;
}

int listen_on_loopback(sockaddr_in& address) {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);

  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  const int fd = tcp_socket();
  checked_call(::bind(fd, reinterpret_cast<sockaddr*>(&address), size), "bind");
  checked_call(::listen(fd, SOMAXCONN), "listen");
  checked_call(::getsockname(fd, reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
  return fd;
}

/// Gives the time of each round trip, in microseconds.
std::vector<double> exchange(int poller, std::vector<connection>& all, int count) {
  const stopwatch watch;
  std::vector<double> times;
  times.reserve(static_cast<std::size_t>(count));
  int sent = 0;
  const auto send_next = [&](connection& each) {
    if (sent == count) return;
    const message request{each.number = ++sent};
    each.sent_at = watch.microseconds();
    check(::send(each.fd, request.data(), message_bytes, MSG_NOSIGNAL), message_bytes);
  };
  for (connection& each : all) send_next(each);
  std::array<epoll_event, 256> events{};
  while (std::ssize(times) < count) {
    const int ready = ::epoll_wait(poller, events.data(), events.size(), -1);
    for (int i = 0; i < ready; ++i) {
      connection& each = *static_cast<connection*>(events[i].data.ptr);
      message reply{};
      check(::recv(each.fd, reply.data(), message_bytes, MSG_WAITALL), message_bytes);
      check(reply[0], each.number);
      times.push_back(watch.microseconds() - each.sent_at);
      send_next(each);
    }
  }
  return times;
}

}  // namespace

long checked_call(long result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

echo_figures measure_echo(const echo_server& server, int connections) {
  sockaddr_in address{};
  std::thread serving(server, listen_on_loopback(address), connections);
  const auto poller = static_cast<int>(checked_call(::epoll_create1(0), "epoll_create1"));
  std::vector<connection> all(static_cast<std::size_t>(connections));
  for (connection& each : all) {
    each.fd = tcp_socket();
    checked_call(::connect(each.fd, reinterpret_cast<sockaddr*>(&address), sizeof address),
                 "connect");
    epoll_event interest{.events = EPOLLIN, .data = {.ptr = &each}};
    checked_call(::epoll_ctl(poller, EPOLL_CTL_ADD, each.fd, &interest), "epoll_ctl");
  }

  exchange(poller, all, connections);  // Once every connection has answered, all are accepted.
  const stopwatch watch;
  const std::vector<double> times = exchange(poller, all, round_trips);
  const double took = watch.nanoseconds();

  for (const connection& each : all) ::close(each.fd);
  ::close(poller);
  serving.join();
  return {.nanoseconds_each = took / round_trips, .p99_microseconds = percentile(times, 0.99)};
}

}  // namespace bench
