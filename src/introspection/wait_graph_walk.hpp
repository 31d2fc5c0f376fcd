#pragma once

#include "introspection/wait_graph.hpp"

namespace weft::detail {

/// Fills an empty `graph` from the stop trees of all executors. It links tasks to their joins and
/// waits, and leaves the rest until everything is known.
void copy_tasks_into(wait_graph& graph);

}  // namespace weft::detail
