#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "counter.hpp"

namespace counts {

struct source_site {
  /// A file and line, and then those of the calls that it was inlined into.
  std::string place;
  std::int64_t count;
};

/// The `most` places with the highest counts, highest first. It runs addr2line.
std::vector<source_site> top_places(std::span<const site> sites, int most);

}  // namespace counts
