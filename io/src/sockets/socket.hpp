#pragma once

// The steps that TCP, UDP and Unix sockets share. Every socket is non-blocking and close-on-exec.

#include <sys/socket.h>

#include <cstdint>
#include <string>
#include <string_view>

#include <weft/coro/task.hpp>
#include <weft/io/endpoint.hpp>

#include "descriptor_state.hpp"
#include "sockets/address.hpp"

namespace weft::detail {

/// A socket on its way to being bound. Errors name `subject`.
class socket_binder {
 public:
  socket_binder(const socket_address& address, int type, std::string subject);

  void set(int level, int option, bool on) const;
  /// What TCP and UDP options have in common.
  void set_sharing(bool reuse_address, bool reuse_port, bool v6_only) const;
  shared_descriptor bind();
  shared_descriptor bind_and_listen(int backlog);

 private:
  socket_address address_;
  std::string subject_;
  unique_fd fd_;
};

enum class socket_role : std::uint8_t { tcp_stream, tcp_listener, udp, unix_stream, unix_listener };

/// Throws, and leaves `fd` open, unless it is fit for `role`.
shared_descriptor adopt_socket(int fd, socket_role role);

/// Returns 0 or a negative `errno`. Only on 0 is `connected` set.
task<int> connect_socket(socket_address remote, descriptor_label label,
                         shared_descriptor& connected);

task<shared_descriptor> accept_connection(shared_descriptor listener);
/// Does not wait. Null if none is queued.
shared_descriptor accept_queued(const shared_descriptor& listener);

template <class Stream>
task<Stream> accept_as(shared_descriptor listener) {
  shared_descriptor accepted = co_await accept_connection(std::move(listener));
  co_return handle_access::make<Stream>(std::move(accepted));
}

void set_option(const shared_descriptor& socket, const char* call, int level, int option,
                int value);
io::endpoint local_endpoint_of(const shared_descriptor& socket);

}  // namespace weft::detail
