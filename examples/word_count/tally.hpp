#pragma once

#include <cstdint>
#include <string_view>

namespace word_count {

struct counts {
  std::int64_t lines = 0;
  std::int64_t words = 0;
  std::int64_t bytes = 0;

  counts& operator+=(const counts& more);
};

/// The counts of a stretch of one file, with what it takes to join it to its neighbours.
struct tally : counts {
  bool starts_in_word = false;
  bool ends_in_word = false;
};

/// A word is a run of bytes other than ASCII white space.
tally tally_of(std::string_view text);

/// A word that runs from `left` into `right` counts once.
tally join(tally left, const tally& right);

}  // namespace word_count
