#pragma once

#include <cstdint>

#include <weft/coro/task.hpp>
#include <weft/io/any_stream.hpp>

namespace weft::io {

/// Writes what it reads from `source` to `sink` until `source` ends, and returns the count. It does
/// not flush, shut down or close either, except as it destroys one that was moved in. They may be
/// the same socket. The same file or pipe throws `std::invalid_argument`, unless a wrapper such as
/// `buffered_reader` hides it.
///
/// Until it ends, this is the one reader of `source` and the one writer of `sink`. Closing either
/// aborts it. Bulk data stays in the kernel where that is faster. So a socket may send a read-only
/// file straight from the page cache, and a change to that file can reach the peer even after this
/// has returned. To replace such a file, rename another over it.
///
/// Resumes on: the caller's executor.
/// Errors: those of the end that failed. In a `transfer_error`, `cancelled_error` or
/// `timeout_error`, `bytes_transferred()` is all that this call has written.
/// Cancellation: as after a failure, a source that is a disk file is left just after the last byte
/// written. From any other, what was read and still waited for the sink is lost. A `transfer_error`
/// then says how many bytes that was; with any other exception, `on_error` is told.
task<std::uint64_t> copy(any_stream source, any_stream sink);

/// The same for the next `count` bytes, and it reads no further. Fails with `errc::end_of_stream`
/// if there are fewer.
task<> copy_exactly(any_stream source, any_stream sink, std::uint64_t count);

}  // namespace weft::io
