#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include <weft/coro/task.hpp>

namespace http_service {

struct word_frequency {
  std::string_view word;
  std::int64_t count = 0;
};

struct word_ranking {
  std::int64_t total = 0;
  std::int64_t distinct = 0;
  /// The most frequent first, and in the order of their bytes among equals.
  std::vector<word_frequency> top{};
};

/// The `top_size` most frequent words of `text`, as views into it. A word is a run of bytes other
/// than ASCII white space.
weft::task<word_ranking> rank_words(std::string_view text, std::size_t top_size);

}  // namespace http_service
