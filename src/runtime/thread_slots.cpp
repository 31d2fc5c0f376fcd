#include "runtime/thread_slots.hpp"

#include <algorithm>
#include <bit>

namespace weft::detail {
namespace {

/// Bounds what each call costs a thread that has no slot.
constexpr unsigned most_slot_probes = 8;

}  // namespace

thread_slots::thread_slots(unsigned threads) : owners_(threads > 0 ? std::bit_ceil(threads) : 0) {}

unsigned thread_slots::probe(std::uintptr_t self, unsigned first) noexcept {
  for (unsigned step = 0; step < std::min(count(), most_slot_probes); ++step) {
    const unsigned index = (first + step) & (count() - 1);
    std::uintptr_t owner = owners_[index].load(std::memory_order_relaxed);
    if (owner == self || (owner == 0 && owners_[index].compare_exchange_strong(
                                            owner, self, std::memory_order_relaxed))) {
      return index + 1;
    }
  }
  return shared;
}

}  // namespace weft::detail
