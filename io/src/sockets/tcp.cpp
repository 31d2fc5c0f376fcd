#include <netinet/tcp.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/io/tcp.hpp>

#include "sockets/happy_eyeballs.hpp"
#include "sockets/socket.hpp"

namespace weft::detail {
namespace {

// g++ 12 copies an aggregate bitwise if it is a temporary in a statement with `co_await`.
static_assert(std::is_trivially_copyable_v<io::tcp_connect_options>);

void require_valid(const io::tcp_connect_options& options) {
  if (options.attempt_delay.get() < least_attempt_delay) {
    throw std::invalid_argument("weft: attempt_delay must be at least 10 ms, but is " +
                                std::to_string(options.attempt_delay.get().count()) + " ns");
  }
}

/// "example.org at [::1]:80 (Connection refused), then 127.0.0.1:80", with the last one's code.
status connect_error(std::span<const failed_attempt> failures, const std::string& host,
                     const std::optional<io::endpoint>& local) {
  std::string tried;
  if (!host.empty() && host != failures.front().remote.address()) tried = host + " at ";
  for (const failed_attempt& each : failures.first(failures.size() - 1)) {
    tried += each.remote.to_string() + " (" + code_of(each.result).message() + "), then ";
  }
  tried += failures.back().remote.to_string();
  if (local.has_value()) tried += " from " + local->to_string();
  return status_of(failures.back().result, "connect", tried);
}

/// Moves the candidates that `local` cannot reach to `failures`.
void skip_other_family(std::vector<io::endpoint>& candidates, const io::endpoint& local,
                       std::vector<failed_attempt>& failures) {
  const auto is_other = [&](const io::endpoint& each) { return each.is_v6() != local.is_v6(); };
  for (const io::endpoint& each : candidates) {
    if (is_other(each)) failures.push_back({each, -EAFNOSUPPORT});
  }
  std::erase_if(candidates, is_other);
}

/// `host` is the name that the candidates came from, if any.
task<io::tcp_stream> connect_to_any(std::vector<io::endpoint> candidates, std::string host,
                                    io::tcp_connect_options options) {
  if (candidates.empty()) throw std::invalid_argument("weft: connect was given no address");
  require_valid(options);
  std::vector<failed_attempt> failures;
  if (options.local.has_value()) skip_other_family(candidates, *options.local, failures);
  shared_descriptor connected;
  if (candidates.empty()) {
    co_await cancellation_point();
  } else if (candidates.size() == 1) {
    const io::endpoint& remote = candidates.front();
    task<int> attempt = connect_socket(socket_address(remote), remote, connected, options.local);
    status_or<int> ended = co_await try_await(attempt);
    const int result = co_await propagate(ended);
    if (result != 0) failures.push_back({remote, result});
  } else {
    task<shared_descriptor> racing = race_connections(candidates, options, failures);
    status_or<shared_descriptor> ended = co_await try_await(racing);
    connected = co_await propagate(ended);
  }
  if (connected == nullptr) co_await propagate(connect_error(failures, host, options.local));
  co_return handle_access::make<io::tcp_stream>(std::move(connected));
}

task<io::tcp_stream> connect_to_host(std::string host, int port, io::tcp_connect_options options) {
  require_valid(options);  // Before a lookup that may be slow, or fail.
  status_or<std::vector<io::endpoint>> resolved = co_await try_await(io::resolve(host, port));
  std::vector<io::endpoint> candidates = co_await propagate(resolved);
  task<io::tcp_stream> connecting = connect_to_any(std::move(candidates), std::move(host), options);
  status_or<io::tcp_stream> connected = co_await try_await(connecting);
  co_return co_await propagate(connected);
}

}  // namespace
}  // namespace weft::detail

namespace weft::io {

task<tcp_stream> tcp_stream::connect(std::string_view host, int port) {
  return connect(host, port, {});
}

task<tcp_stream> tcp_stream::connect(std::string_view host, int port, tcp_connect_options options) {
  return detail::connect_to_host(std::string(host), port, options);
}

task<tcp_stream> tcp_stream::connect(std::span<const endpoint> candidates) {
  return connect(candidates, {});
}

task<tcp_stream> tcp_stream::connect(std::span<const endpoint> candidates,
                                     tcp_connect_options options) {
  return detail::connect_to_any({candidates.begin(), candidates.end()}, {}, options);
}

task<tcp_stream> tcp_stream::connect(const endpoint& remote) { return connect(remote, {}); }

task<tcp_stream> tcp_stream::connect(const endpoint& remote, tcp_connect_options options) {
  return connect(std::span(&remote, 1), options);
}

tcp_stream tcp_stream::adopt(int fd) {
  return detail::handle_access::make<tcp_stream>(
      detail::adopt_socket(fd, detail::socket_role::tcp_stream));
}

void tcp_stream::set_no_delay(bool on) {
  detail::set_option(state(), "set_no_delay", IPPROTO_TCP, TCP_NODELAY, on ? 1 : 0);
}

void tcp_stream::set_keep_alive(bool on) {
  detail::set_option(state(), "set_keep_alive", SOL_SOCKET, SO_KEEPALIVE, on ? 1 : 0);
}

endpoint tcp_stream::local_endpoint() const { return detail::local_endpoint_of(state()); }

endpoint tcp_stream::remote_endpoint() const {
  detail::descriptor_use use(state().get(), "remote_endpoint");
  use.begin().throw_if_failed();
  return std::get<endpoint>(use.state().label());
}

tcp_listener tcp_listener::bind(std::string_view host, int port, tcp_listen_options options) {
  return bind(endpoint(host, port), options);
}

tcp_listener tcp_listener::bind(const endpoint& local, tcp_listen_options options) {
  detail::socket_binder socket(detail::socket_address(local), SOCK_STREAM, local.to_string());
  socket.set_sharing(options.reuse_address, options.reuse_port, options.v6_only);
  return detail::handle_access::make<tcp_listener>(socket.bind_and_listen(options.backlog));
}

tcp_listener tcp_listener::adopt(int fd) {
  return detail::handle_access::make<tcp_listener>(
      detail::adopt_socket(fd, detail::socket_role::tcp_listener));
}

detail::io_task<tcp_stream> tcp_listener::accept() {
  return detail::selectable_step<detail::accept_as<tcp_stream>>(state());
}

endpoint tcp_listener::local_endpoint() const { return detail::local_endpoint_of(state()); }

}  // namespace weft::io
