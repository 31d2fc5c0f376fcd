#pragma once

namespace counts {

/// Counts programs whose answers are known, and throws if one comes out wrong.
void check_the_counter();

}  // namespace counts
