#pragma once

#include <cstdint>

namespace weft::stress {

/// Makes executors, lets threads feed and disturb them, and shuts them down. Each work-stealing
/// pool has `workers` workers, or a random number if that is zero.
void play_round(std::uint64_t seed, int workers);

}  // namespace weft::stress
