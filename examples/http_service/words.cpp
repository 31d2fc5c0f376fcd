// A worker turns to other requests between two steps of a loop, so every step here is short. That
// rules out merging ever larger maps. Instead each piece of the text is counted alone and sorted
// into shards by hash; then each shard is summed alone, and only its leaders are merged.

#include "words.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <tuple>
#include <unordered_map>
#include <utility>

#include <weft/coro/parallel.hpp>

namespace http_service {
namespace {

constexpr std::size_t piece_size = std::size_t{4} << 10;
constexpr std::size_t most_shards = 1024;

using word_counts = std::unordered_map<std::string_view, std::int64_t>;

/// The words of one piece, sorted by shard.
struct counted_piece {
  std::vector<word_frequency> words;
  /// Where each shard begins, and the last ends. A piece has too few words to overflow it.
  std::vector<std::uint16_t> starts;

  [[nodiscard]] std::span<const word_frequency> in_shard(std::size_t shard) const {
    return {words.begin() + starts[shard], words.begin() + starts[shard + 1]};
  }
};

bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

/// A counting sort.
counted_piece sort_by_shard(const word_counts& counts, std::size_t shard_count) {
  const auto shard_of = [&](std::string_view word) {
    return counts.hash_function()(word) % shard_count;
  };
  counted_piece sorted{.words = std::vector<word_frequency>(counts.size()),
                       .starts = std::vector<std::uint16_t>(shard_count + 1)};
  for (const auto& [word, count] : counts) ++sorted.starts[shard_of(word)];
  std::partial_sum(sorted.starts.begin(), sorted.starts.end(), sorted.starts.begin());
  for (const auto& [word, count] : counts)
    sorted.words[--sorted.starts[shard_of(word)]] = {word, count};
  return sorted;
}

/// Counts the words that begin in the piece, wherever they end.
counted_piece count_piece(std::string_view text, std::size_t piece, std::size_t shard_count) {
  word_counts counts;
  const std::size_t end = std::min(text.size(), (piece + 1) * piece_size);
  for (std::size_t i = piece * piece_size; i < end; ++i) {
    if (is_space(text[i]) || (i > 0 && !is_space(text[i - 1]))) continue;
    const std::string_view rest = text.substr(i);
    const std::string_view word(rest.begin(), std::ranges::find_if(rest, is_space));
    ++counts[word];
    i += word.size();
  }
  return sort_by_shard(counts, shard_count);
}

void keep_leaders(std::vector<word_frequency>& words, std::size_t top_size) {
  const auto cut = words.begin() + static_cast<std::ptrdiff_t>(std::min(top_size, words.size()));
  std::ranges::partial_sort(words, cut, [](const auto& left, const auto& right) {
    return std::tie(right.count, left.word) < std::tie(left.count, right.word);
  });
  words.erase(cut, words.end());
}

word_ranking rank_shard(const std::vector<counted_piece>& pieces, std::size_t shard,
                        std::size_t top_size) {
  word_counts counts;
  for (const counted_piece& piece : pieces) {
    for (const auto& [word, count] : piece.in_shard(shard)) counts[word] += count;
  }
  word_ranking ranking{.distinct = std::ssize(counts)};
  for (const auto& [word, count] : counts) {
    ranking.total += count;
    ranking.top.push_back({word, count});
  }
  keep_leaders(ranking.top, top_size);
  return ranking;
}

}  // namespace

weft::task<word_ranking> rank_words(std::string_view text, std::size_t top_size) {
  std::vector<counted_piece> pieces((text.size() + piece_size - 1) / piece_size);
  const std::size_t shard_count = std::min(pieces.size(), most_shards);

  const auto count = [&](std::size_t i) { pieces[i] = count_piece(text, i, shard_count); };
  co_await weft::parallel_for(0, pieces.size(), count);

  const auto rank = [&](std::size_t shard) { return rank_shard(pieces, shard, top_size); };
  const auto merge = [&](word_ranking left, const word_ranking& right) {
    left.total += right.total;
    left.distinct += right.distinct;
    left.top.insert(left.top.end(), right.top.begin(), right.top.end());
    keep_leaders(left.top, top_size);
    return left;
  };
  auto ranking = weft::parallel_reduce(0, shard_count, word_ranking(), rank, merge);
  word_ranking result = co_await ranking;

  const auto release = [](counted_piece& piece) { piece = counted_piece(); };
  co_await weft::parallel_for(pieces, release);
  co_return result;
}

}  // namespace http_service
