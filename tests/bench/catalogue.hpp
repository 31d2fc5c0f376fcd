#pragma once

// All the comparisons, and which of them are swept and charted.

#include <string>
#include <string_view>

#include "harness.hpp"

namespace bench {

/// For the present value of `workers`.
suite all_comparisons();

/// Whether the comparison runs once for each count of workers.
bool is_swept(const std::string& name);

/// The comparison's label in the chart. Empty if it has no bar there.
std::string_view headline_of(const std::string& name);

/// Throws if the catalogue names a comparison that is not in `all`.
void check_catalogue(const suite& all);

}  // namespace bench
