#pragma once

#include <atomic>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <weft/coro/detail/atomics.hpp>

namespace weft::detail {

/// A set of worker indices, as a bitmap that any thread may change or read. Every access is
/// seq_cst; `sleep_protocol` says what it pairs with.
template <class Atomics = native_atomics>
class worker_set {
 public:
  /// Empty, for indices below `limit`.
  explicit worker_set(int limit)
      : words_(static_cast<std::size_t>((limit + per_word - 1) / per_word)) {}

  [[nodiscard]] bool contains(int index) const noexcept {
    return (words_[index / per_word].bits.load(std::memory_order_seq_cst) & bit_of(index)) != 0;
  }

  /// False if it was there already.
  bool insert(int index) noexcept {
    const std::uint64_t bit = bit_of(index);
    return (words_[index / per_word].bits.fetch_or(bit, std::memory_order_seq_cst) & bit) == 0;
  }

  /// Of an index that is there.
  void erase(int index) noexcept {
    words_[index / per_word].bits.fetch_sub(bit_of(index), std::memory_order_seq_cst);
  }

  [[nodiscard]] int lowest_missing() const noexcept {
    int index = 0;
    for (const word& each : words_) {
      const int present = std::countr_one(each.bits.load(std::memory_order_seq_cst));
      index += present;
      if (present < per_word) break;
    }
    return index;
  }

  /// Goes through it in rising order, until `matches`.
  template <std::predicate<int> Matches>
  bool any_of(Matches matches) const {
    int first = 0;
    for (const word& each : words_) {
      for (auto bits = each.bits.load(std::memory_order_seq_cst); bits != 0; bits &= bits - 1) {
        if (matches(first + std::countr_zero(bits))) return true;
      }
      first += per_word;
    }
    return false;
  }

 private:
  static constexpr int per_word = 64;

  struct alignas(cache_line) word {
    typename Atomics::template atomic<std::uint64_t> bits{0};
  };

  static std::uint64_t bit_of(int index) noexcept { return std::uint64_t{1} << (index % per_word); }

  std::vector<word> words_;
};

}  // namespace weft::detail
