#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

namespace weft::detail {

/// Gives each of the first threads that ask a number of its own. What is kept under that number has
/// one writer, and so needs neither a lock nor a read-modify-write, and shares no cache line.
///
/// A thread is known by its thread pointer, which all copies of weft in a process agree on. It
/// never gives its slot back, so nothing runs at its exit. But the C library reuses stacks, and a
/// new thread then takes over the slot of the one whose stack it has.
class thread_slots {
 public:
  /// The slot of all threads that have come too late for their own.
  static constexpr unsigned shared = 0;

  thread_slots() = default;
  /// With room for at least that many threads.
  explicit thread_slots(unsigned threads);

  /// The slots that threads can own are numbered from 1 to this.
  [[nodiscard]] unsigned count() const noexcept { return static_cast<unsigned>(owners_.size()); }

  /// The caller's slot, which is always the same.
  [[nodiscard]] unsigned own() noexcept {
    if (owners_.empty()) return shared;
    const auto self = reinterpret_cast<std::uintptr_t>(__builtin_thread_pointer());
    const unsigned first = hash(self) & (count() - 1);
    return owners_[first].load(std::memory_order_relaxed) == self ? first + 1 : probe(self, first);
  }

 private:
  /// Fibonacci hashing, since stacks lie a fixed distance apart.
  static unsigned hash(std::uint64_t thread) noexcept {
    return static_cast<unsigned>((thread * 0x9E37'79B9'7F4A'7C15U) >> 40U);
  }
  unsigned probe(std::uintptr_t self, unsigned first) noexcept;

  // A power of two of them. Relaxed: each changes once, from zero, and publishes nothing.
  std::vector<std::atomic<std::uintptr_t>> owners_;
};

/// Adds to a counter that no other thread writes.
template <class T>
void add_alone(std::atomic<T>& counter, typename std::atomic<T>::value_type change,
               std::memory_order order) noexcept {
  // Acquire pairs with the releases of the slot's last owner, and so passes them on.
  counter.store(counter.load(std::memory_order_acquire) + change, order);
}

}  // namespace weft::detail
