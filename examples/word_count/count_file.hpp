#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>

#include <weft/coro/duration.hpp>
#include <weft/coro/task.hpp>

#include "tally.hpp"

namespace word_count {

/// Counts a file up to the size that it has when it is opened, a large one by fork-join, and adds
/// to `bytes_read` on the way. Throws `std::system_error`.
///
/// What has no size, like a pipe or a file in /proc, is read to its end. If that does not come
/// within `timeout`, throws `weft::timeout_error`.
weft::task<tally> count_file(std::filesystem::path path, weft::any_duration timeout,
                             std::atomic<std::int64_t>& bytes_read);

}  // namespace word_count
