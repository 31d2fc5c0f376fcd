#pragma once

// Each gives an SVG document. `setting` names the compiler and the machine.

#include <span>
#include <string>

#include "sweep.hpp"

namespace bench {

/// A bar for each headline: weft's speed beside the best peer, at the highest count of workers.
std::string draw_bars(std::span<const sweep> results, const std::string& setting);

/// A panel for each swept comparison: the speed of weft and of the best peer as workers are added.
std::string draw_curves(std::span<const sweep> results, const std::string& setting);

}  // namespace bench
