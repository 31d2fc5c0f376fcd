#pragma once

// The steps that TCP, UDP and Unix sockets share.

#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <weft/coro/task.hpp>
#include <weft/io/endpoint.hpp>

#include "single_step.hpp"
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
                         shared_descriptor& connected,
                         std::optional<io::endpoint> local = std::nullopt);

/// `accept`, as a `single_step`.
class accept_step : public descriptor_use {
 public:
  explicit accept_step(descriptor_state* listener, std::span<std::byte> /*room*/ = {}) noexcept
      : descriptor_use(listener, "accept") {}

  io_request next() noexcept;
  [[nodiscard]] shared_descriptor take(int result) const;

 private:
  socket_address peer_;
};

template <class Stream>
struct accept_as : accept_step {
  using accept_step::accept_step;
  [[nodiscard]] Stream take(int result) const {
    return handle_access::make<Stream>(accept_step::take(result));
  }
};

/// Does not wait. Null if none is queued.
shared_descriptor accept_queued(const shared_descriptor& listener);

void set_option(const shared_descriptor& socket, const char* call, int level, int option,
                int value);
io::endpoint local_endpoint_of(const shared_descriptor& socket);

}  // namespace weft::detail
