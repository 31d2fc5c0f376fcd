#pragma once

#include <cstdint>
#include <string_view>

namespace weft::io {

/// The kernel interface behind I/O. It is io_uring wherever a ring can be made, unless the
/// environment variable `WEFT_IO_BACKEND` names one.
enum class backend : std::uint8_t { io_uring, epoll };

/// The backend that serves the calling task; outside a task, the one that a new executor would get.
///
/// Like any first I/O call, it throws `std::invalid_argument` for a bad `WEFT_IO_BACKEND`, and
/// `std::system_error` if that variable demands a ring which cannot be made.
[[nodiscard]] backend current_backend();

/// "io_uring" or "epoll".
[[nodiscard]] std::string_view to_string(backend which) noexcept;

}  // namespace weft::io
