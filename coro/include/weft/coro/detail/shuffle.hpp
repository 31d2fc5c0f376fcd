#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include <weft/coro/detail/thread_state.hpp>

namespace weft::detail {

/// Puts `items` in a random order. Taking turns would not do: a loop could fall in step with them.
template <class T>
void shuffle(std::span<T> items) noexcept {
  std::uint64_t bits = this_thread.shuffles++;
  for (std::size_t i = 0; i + 1 < items.size(); ++i) {
    // Two multiply-xorshift rounds. Zero stays zero, so a thread's first shuffle changes nothing.
    bits *= 0x9e37'79b9'7f4a'7c15U;
    bits = (bits ^ (bits >> 32U)) * 0xd6e8'feb8'6659'fd93U;
    std::swap(items[i], items[i + (((bits >> 32U) * (items.size() - i)) >> 32U)]);
  }
}

}  // namespace weft::detail
