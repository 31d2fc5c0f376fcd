#pragma once

// Loopback addresses that misbehave, and a look inside a socket.

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include "io_support.hpp"

namespace weft::testing::io_tests {

inline int option_of(int fd, int level, int option) {
  int value = -1;
  socklen_t length = sizeof value;
  ::getsockopt(fd, level, option, &value, &length);
  return value;
}

inline int option_of(const handle& socket, int level, int option) {
  return option_of(socket.native_handle(), level, option);
}

inline bool has_ipv6() {
  try {
    return udp_socket::bind("::1", 0).is_open();
  } catch (const std::system_error&) {
    return false;
  }
}

/// Blocks the thread, so that no executor runs meanwhile.
inline void block_until_ready(int fd, short events) {
  pollfd watched{.fd = fd, .events = events, .revents = 0};
  while (::poll(&watched, 1, -1) < 0) ASSERT_EQ(errno, EINTR);
}

/// Holds a port on which nothing listens.
class refusing_port {
 public:
  refusing_port() : socket_(descriptor::adopt(::socket(AF_INET, SOCK_STREAM, 0))) {
    address_.sin_family = AF_INET;
    address_.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    auto* const raw = reinterpret_cast<sockaddr*>(&address_);
    socklen_t length = sizeof address_;
    EXPECT_EQ(::bind(socket_.native_handle(), raw, length), 0);
    EXPECT_EQ(::getsockname(socket_.native_handle(), raw, &length), 0);
  }

  [[nodiscard]] endpoint address() const { return {"127.0.0.1", ntohs(address_.sin_port)}; }

 private:
  descriptor socket_;
  sockaddr_in address_{};
};

/// A listener whose backlog is full, so that an attempt to connect gets no answer.
class silent_port {
 public:
  explicit silent_port(const char* host = "127.0.0.1", int port = 0)
      : listener_(tcp_listener::bind(host, port, {.backlog = 0})),
        queued_(sync_wait(tcp_stream::connect(address()))) {
    block_until_ready(listener_.native_handle(), POLLIN);
  }

  [[nodiscard]] endpoint address() const { return listener_.local_endpoint(); }
  /// Lets in one attempt, when it next repeats its SYN.
  void make_room() { static_cast<void>(sync_wait(listener_.accept())); }

 private:
  tcp_listener listener_;
  tcp_stream queued_;
};

}  // namespace weft::testing::io_tests
