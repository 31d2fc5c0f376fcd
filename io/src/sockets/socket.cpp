#include "sockets/socket.hpp"

#include <array>
#include <memory>
#include <stdexcept>
#include <utility>

#include <weft/coro/detail/checks.hpp>
#include <weft/coro/yield.hpp>

#include "standard_streams.hpp"

namespace weft::detail {
namespace {

int open_socket(int family, int type) noexcept {
  return above_standard_streams(
      result_of(::socket(family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)));
}

int write_option(int fd, int level, int option, int value) noexcept {
  return result_of(::setsockopt(fd, level, option, &value, sizeof value));
}

/// Its value, or a negative `errno`.
int read_option(int fd, int option) noexcept {
  int value = 0;
  socklen_t length = sizeof value;
  return ::getsockopt(fd, SOL_SOCKET, option, &value, &length) == 0 ? value : -errno;
}

/// For a socket that is about to connect. Returns 0 or a negative `errno`.
int bind_source(int fd, const io::endpoint& local) noexcept {
  // A port that `connect` picks need only be unused towards this peer, not towards all. One that is
  // given must be shared by the attempts of a race.
  const int result = local.port() == 0 ? write_option(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1)
                                       : write_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
  const socket_address address(local);
  // qemu-user lacks the first option, which only saves ports.
  if (result < 0 && result != -ENOPROTOOPT) return result;
  return result_of(::bind(fd, address.get(), address.length));
}

bool is_connected(int fd) noexcept {
  socket_address peer;
  return ::getpeername(fd, peer.get(), &peer.length) == 0;
}

struct role_traits {
  const char* words;
  bool is_local;
  int type;
  bool listens;
};

/// In the order of `socket_role`.
constexpr std::array<role_traits, 5> socket_roles{{
    {"a connected TCP socket", false, SOCK_STREAM, false},
    {"a listening TCP socket", false, SOCK_STREAM, true},
    {"a UDP socket", false, SOCK_DGRAM, false},
    {"a connected Unix stream socket", true, SOCK_STREAM, false},
    {"a listening Unix stream socket", true, SOCK_STREAM, true},
}};

}  // namespace

socket_binder::socket_binder(const socket_address& address, int type, std::string subject)
    : address_(address),
      subject_(std::move(subject)),
      fd_(check_result(open_socket(address.family(), type), "bind", subject_)) {}

void socket_binder::set(int level, int option, bool on) const {
  check_result(write_option(fd_.get(), level, option, on ? 1 : 0), "setsockopt", subject_);
}

void socket_binder::set_sharing(bool reuse_address, bool reuse_port, bool v6_only) const {
  set(SOL_SOCKET, SO_REUSEADDR, reuse_address);
  set(SOL_SOCKET, SO_REUSEPORT, reuse_port);
  if (address_.family() == AF_INET6) set(IPPROTO_IPV6, IPV6_V6ONLY, v6_only);
}

shared_descriptor socket_binder::bind() {
  check_call(::bind(fd_.get(), address_.get(), address_.length), "bind", subject_);
  descriptor_label label = subject_;
  if (address_.family() != AF_UNIX) {  // With the port that it really got.
    check_call(::getsockname(fd_.get(), address_.get(), &address_.length), "bind", subject_);
    label = address_.to_endpoint();
  }
  return descriptor_state::share(std::move(fd_), descriptor_kind::socket, std::move(label));
}

shared_descriptor socket_binder::bind_and_listen(int backlog) {
  not_negative(backlog, "backlog");
  shared_descriptor socket = bind();
  check_call(::listen(socket->fd(), backlog), "listen", subject_);
  return socket;
}

shared_descriptor adopt_socket(int fd, socket_role role) {
  const role_traits& wanted = socket_roles.at(static_cast<std::size_t>(role));
  const std::string name = descriptor_name(fd);
  const int family = check_result(read_option(fd, SO_DOMAIN), "adopt", name);
  const bool fits = wanted.is_local ? family == AF_UNIX : family == AF_INET || family == AF_INET6;
  if (!fits || read_option(fd, SO_TYPE) != wanted.type ||
      (read_option(fd, SO_ACCEPTCONN) == 1) != wanted.listens) {
    throw std::invalid_argument(describe_call("adopt", name) + ": it is not " + wanted.words);
  }
  descriptor_label label = name;
  if (!wanted.is_local) {
    socket_address address;
    const auto ask = role == socket_role::tcp_stream ? &::getpeername : &::getsockname;
    check_call(ask(fd, address.get(), &address.length), "adopt", name);
    label = address.to_endpoint();
  }
  return descriptor_state::adopt(fd, descriptor_kind::socket, std::move(label));
}

task<int> connect_socket(socket_address remote, descriptor_label label,
                         shared_descriptor& connected, std::optional<io::endpoint> local) {
  co_await cancellation_point();
  const int opened = open_socket(remote.family(), SOCK_STREAM);
  if (opened < 0) co_return opened;
  // A cancelled attempt goes on in the kernel, until this closes its socket.
  unique_fd fd(opened);
  int result = local.has_value() ? bind_source(fd.get(), *local) : 0;
  if (result == 0) result = result_of(::connect(fd.get(), remote.get(), remote.length));
  if (result == -EINPROGRESS) {
    const io_request request{.code = opcode::await_writable, .fd = fd.get(), .name = "connect"};
    result = co_await io_call(request);
    if (result == -ECANCELED) {
      // The handshake may have ended before the reactor looked.
      if (!is_connected(fd.get())) co_await propagate(status::cancelled());
      result = 0;
    }
    if (result >= 0) result = -std::abs(read_option(fd.get(), SO_ERROR));
  }
  if (result == 0) {
    connected = descriptor_state::share(std::move(fd), descriptor_kind::socket, std::move(label));
  }
  co_return result;
}

io_request accept_step::next() noexcept {
  io_request step = request(opcode::accept, peer_.get());
  step.address_length = &peer_.length;
  return step;
}

shared_descriptor accept_step::take(int result) const {
  unique_fd accepted(result);
  // The peer of a Unix socket has no name, so errors give the listener's.
  descriptor_label label = peer_.family() == AF_UNIX ? state().label() : peer_.to_endpoint();
  return descriptor_state::share(std::move(accepted), descriptor_kind::socket, std::move(label));
}

shared_descriptor accept_queued(const shared_descriptor& listener) {
  accept_step accepting(listener.get());
  accepting.begin().throw_if_failed();
  const int result = perform(accepting.next());
  if (result == -EAGAIN) return nullptr;
  accepting.check(result).throw_if_failed();
  return accepting.take(result);
}

void set_option(const shared_descriptor& socket, const char* call, int level, int option,
                int value) {
  call_on(socket, call,
          [&](int fd) { return ::setsockopt(fd, level, option, &value, sizeof value); });
}

io::endpoint local_endpoint_of(const shared_descriptor& socket) {
  socket_address address;
  call_on(socket, "local_endpoint",
          [&](int fd) { return ::getsockname(fd, address.get(), &address.length); });
  return address.to_endpoint();
}

}  // namespace weft::detail
