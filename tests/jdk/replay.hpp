#pragma once

#include "scenario.hpp"

namespace weft::testing::jdk {

/// Plays `script` on a real `thread_pool`, and throws `scenario_error` at the first line that it
/// does not match.
void replay(const scenario& script);

}  // namespace weft::testing::jdk
