#pragma once

#include <sys/types.h>

#include <filesystem>
#include <utility>

#include <weft/coro/task.hpp>
#include <weft/io/handle.hpp>
#include <weft/io/stream.hpp>

namespace weft::io {

// A socket's path has 1 to 107 bytes, or `std::invalid_argument` is thrown. One that starts with
// NUL is in Linux's abstract namespace, and makes no file.

/// A process, as this one's namespaces number it.
struct unix_credentials {
  /// 0 if the process is outside this one's PID namespace. Once it has ended, another may get its
  /// number, so grant access by `uid` or `gid`.
  pid_t pid = 0;
  /// The effective user and group. By default they are no one's, rather than root's.
  uid_t uid = static_cast<uid_t>(-1);
  gid_t gid = static_cast<gid_t>(-1);
};

/// A connection over a Unix socket. `handle` says where its tasks resume and what cancellation
/// does.
class unix_stream : public socket_stream {
 public:
  unix_stream() noexcept = default;

  /// Waits while the listener's backlog is full.
  static task<unix_stream> connect(const std::filesystem::path& path);

  /// Two streams that are connected to each other.
  [[nodiscard]] static std::pair<unix_stream, unix_stream> pair();

  /// Takes over a connected socket. If that throws, `fd` stays yours.
  [[nodiscard]] static unix_stream adopt(int fd);

  /// SO_PEERCRED: the other side, as it was when it connected, began to listen or made the pair.
  /// Known even after the peer has gone.
  [[nodiscard]] unix_credentials peer_credentials() const;
};

struct unix_listen_options {
  /// Connections that the kernel holds until they are accepted. It may cap the number.
  int backlog = 4096;
};

/// A listening Unix socket. Any number of tasks may accept at once.
class unix_listener : public handle {
 public:
  using stream_type = unix_stream;

  unix_listener() noexcept = default;

  /// Binds and listens. It fails if `path` exists, and closing does not remove it.
  [[nodiscard]] static unix_listener bind(const std::filesystem::path& path,
                                          unix_listen_options options = {});

  /// Takes over a listening socket. If that throws, `fd` stays yours. One that blocks is
  /// non-blocking from its first connection until it is closed.
  [[nodiscard]] static unix_listener adopt(int fd);

  /// Waits for a connection.
  detail::io_task<unix_stream> accept();
};

}  // namespace weft::io
