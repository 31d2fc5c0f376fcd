#include "tally.hpp"

namespace word_count {
namespace {

bool is_word_byte(char byte) { return byte != ' ' && (byte < '\t' || byte > '\r'); }

}  // namespace

counts& counts::operator+=(const counts& more) {
  lines += more.lines;
  words += more.words;
  bytes += more.bytes;
  return *this;
}

tally tally_of(std::string_view text) {
  counts found{.bytes = std::ssize(text)};
  bool in_word = false;
  for (const char byte : text) {
    const bool is_word = is_word_byte(byte);
    found.lines += static_cast<int>(byte == '\n');
    found.words += static_cast<int>(is_word) & static_cast<int>(!in_word);  // Without a branch.
    in_word = is_word;
  }
  return {found, !text.empty() && is_word_byte(text.front()), in_word};
}

tally join(tally left, const tally& right) {
  if (left.bytes == 0) return right;
  if (right.bytes == 0) return left;
  left += right;
  if (left.ends_in_word && right.starts_in_word) --left.words;
  left.ends_in_word = right.ends_in_word;
  return left;
}

}  // namespace word_count
