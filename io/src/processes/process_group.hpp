#pragma once

#include <sys/types.h>

#include <weft/coro/task.hpp>

namespace weft::detail {

/// Waits until no member of a process group runs. Linux has no such wait, so this finds them in
/// /proc, and throws `std::system_error` if it cannot.
task<> process_group_ended(pid_t group);

}  // namespace weft::detail
