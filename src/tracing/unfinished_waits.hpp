#pragma once

#include <vector>

#include "tracing/trace_event.hpp"

namespace weft::detail {

/// Those of every executor, as the task dump finds them. No thread has an event for them yet.
std::vector<unfinished_wait> find_unfinished_waits();

}  // namespace weft::detail
