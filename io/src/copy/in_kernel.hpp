#pragma once

// The ways to copy between two descriptors without a buffer. Each moves as much as it does well,
// which may be nothing, and leaves the rest to plain reads and writes. So only a plain read decides
// that the source has ended, and a kernel or a sandbox that refuses a call changes no result.

#include <weft/coro/task.hpp>

#include "copy/progress.hpp"
#include "descriptor_state.hpp"

namespace weft::detail {

/// Whether the two are one file or pipe, which would be fed its own bytes for ever.
bool is_same_file(const descriptor_use& source, const descriptor_use& sink) noexcept;

/// From a large file to a file or a socket, on a helper thread.
task<> copy_large_file(const descriptor_use& source, const descriptor_use& sink,
                       copy_progress& progress);

/// From a socket to a socket or a pipe, until the source has nothing ready.
task<> splice_backlog(const descriptor_use& source, const descriptor_use& sink,
                      copy_progress& progress);

}  // namespace weft::detail
