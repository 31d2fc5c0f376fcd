#pragma once

#include <chrono>

#include "scenario.hpp"

namespace weft::testing::jdk {

/// Plays `script` on a real `thread_pool`, and throws `scenario_error` at the first line that it
/// does not match. `patience` is how long the pool may take to settle after a step.
void replay(const scenario& script, std::chrono::milliseconds patience = std::chrono::seconds(30));

}  // namespace weft::testing::jdk
