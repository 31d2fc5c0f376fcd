#include <array>
#include <string>
#include <utility>

#include <weft/io/unix.hpp>

#include "back_off.hpp"
#include "sockets/socket.hpp"
#include "standard_streams.hpp"

namespace weft::detail {
namespace {

task<io::unix_stream> connect_to_path(socket_address remote, std::string name) {
  for (back_off backlog;;) {
    shared_descriptor connected;
    task<int> attempt = connect_socket(remote, name, connected);
    status_or<int> ended = co_await try_await(attempt);
    const int result = co_await propagate(ended);
    if (result != -EAGAIN) {
      co_await propagate(status_of(result, "connect", name));
      co_return handle_access::make<io::unix_stream>(std::move(connected));
    }
    // The backlog is full, and no event tells when that ends.
    status slept = co_await try_await(backlog.pause());
    co_await propagate(slept);
  }
}

io::unix_stream end_of_pair(unique_fd fd) {
  return handle_access::make<io::unix_stream>(
      descriptor_state::share(std::move(fd), descriptor_kind::socket, "a socket pair"));
}

}  // namespace
}  // namespace weft::detail

namespace weft::io {

task<unix_stream> unix_stream::connect(const std::filesystem::path& path) {
  return detail::connect_to_path(detail::socket_address::of_path(path.native()),
                                 detail::printable_path(path.native()));
}

std::pair<unix_stream, unix_stream> unix_stream::pair() {
  std::array<int, 2> ends{};
  detail::check_call(
      ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()),
      "socketpair");
  auto [first, second] = detail::above_standard_streams(ends, "socketpair");
  return {detail::end_of_pair(std::move(first)), detail::end_of_pair(std::move(second))};
}

unix_stream unix_stream::adopt(int fd) {
  return detail::handle_access::make<unix_stream>(
      detail::adopt_socket(fd, detail::socket_role::unix_stream));
}

unix_credentials unix_stream::peer_credentials() const {
  detail::descriptor_use use(state().get(), "peer_credentials");
  use.begin().throw_if_failed();
  ucred peer{};
  socklen_t length = sizeof peer;
  int result = detail::result_of(::getsockopt(use.fd(), SOL_SOCKET, SO_PEERCRED, &peer, &length));
  // Linux answers so for an adopted socket that never had a peer.
  if (result == 0 && peer.uid == static_cast<uid_t>(-1)) result = -ENOTCONN;
  use.check(result).throw_if_failed();
  return {.pid = peer.pid, .uid = peer.uid, .gid = peer.gid};
}

unix_listener unix_listener::bind(const std::filesystem::path& path, unix_listen_options options) {
  detail::socket_binder socket(detail::socket_address::of_path(path.native()), SOCK_STREAM,
                               detail::printable_path(path.native()));
  return detail::handle_access::make<unix_listener>(socket.bind_and_listen(options.backlog));
}

unix_listener unix_listener::adopt(int fd) {
  return detail::handle_access::make<unix_listener>(
      detail::adopt_socket(fd, detail::socket_role::unix_listener));
}

detail::io_task<unix_stream> unix_listener::accept() {
  return detail::selectable_step<detail::accept_as<unix_stream>>(state());
}

}  // namespace weft::io
