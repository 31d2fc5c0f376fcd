// A worker turns to other requests between two steps of a loop, so every step here is short. That
// rules out merging ever larger maps. Instead each piece of the text is counted alone and sorted
// into shards by hash; then each shard is summed alone, and only its leaders are merged.

#include "words.hpp"

#include <algorithm>
#include <functional>
#include <tuple>
#include <unordered_map>
#include <utility>

#include <weft/coro/parallel.hpp>

namespace http_service {
namespace {

constexpr std::size_t piece_size = std::size_t{8} << 10;
constexpr std::size_t most_shards = 512;

struct sharded_word : word_frequency {
  std::size_t shard;
};

using word_counts = std::unordered_map<std::string_view, std::int64_t>;
using counted_piece = std::vector<sharded_word>;

bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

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
  counted_piece words;
  words.reserve(counts.size());
  for (const auto& [word, count] : counts) {
    words.push_back({{word, count}, std::hash<std::string_view>()(word) % shard_count});
  }
  std::ranges::sort(words, {}, &sharded_word::shard);
  return words;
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
    for (const auto& each : std::ranges::equal_range(piece, shard, {}, &sharded_word::shard)) {
      counts[each.word] += each.count;
    }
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
