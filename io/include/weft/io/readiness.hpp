#pragma once

#include <weft/io/detail/io_task.hpp>

namespace weft::io {

/// Wait until a read, or a write, on another library's descriptor would not block; an error or a
/// hang-up counts. They only borrow `fd`: no flag changes, and its owner's `close` really closes
/// it. Any number of tasks may wait at once, and each call is also an arm for `select`.
///
/// A wait is for the file that `fd` stands for at the `co_await`, and never reports on a later one
/// with the same number. As with poll(2), closing that file wakes nobody, so cancel the wait. One
/// that is left fails with `std::errc::bad_file_descriptor` if weft comes across the number again,
/// as it does at once for a number that is not open.
///
/// Resumes on: the caller's executor.
/// Cancellation: throws `cancelled_error`, and uses up no readiness. Once the stop request has
/// returned, the wait no longer touches `fd`, which may be closed without waiting for the task.
detail::io_task<void> wait_readable(int fd);
detail::io_task<void> wait_writable(int fd);

}  // namespace weft::io
