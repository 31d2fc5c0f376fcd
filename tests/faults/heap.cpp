#include "faults/heap.hpp"

#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

#include "support/thread_sanitizer.hpp"

namespace weft::testing::heap {
namespace {

// Relaxed: they are read after the threads that changed them were joined.
constinit std::atomic<std::int64_t> live{0};
constinit std::atomic<bool> used{false};

void* try_allocate(std::size_t size, std::size_t alignment = alignof(std::max_align_t)) noexcept {
  void* block = nullptr;
  if (allocations.refuses() || ::posix_memalign(&block, alignment, size) != 0) return nullptr;
  live.fetch_add(1, std::memory_order_relaxed);
  used.store(true, std::memory_order_relaxed);
  return block;
}

void* or_throw(void* block) {
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void release(void* block) noexcept {
  if (block != nullptr) live.fetch_sub(1, std::memory_order_relaxed);
  std::free(block);  // NOLINT(cppcoreguidelines-no-malloc)
}

}  // namespace

constinit fault_injector allocations;

bool is_watched() {
  ::operator delete(::operator new(1));
  return used.load(std::memory_order_relaxed);
}

std::int64_t live_blocks() noexcept { return live.load(std::memory_order_relaxed); }

}  // namespace weft::testing::heap

// clang links a sanitizer's own into the program. AddressSanitizer's give way to ours, but
// ThreadSanitizer's do not.
#ifdef WEFT_TESTING_THREAD_SANITIZER
#define WEFT_REPLACEMENT [[gnu::weak]]
#else
#define WEFT_REPLACEMENT
#endif

// The array forms call these.

WEFT_REPLACEMENT void* operator new(std::size_t size) {
  return weft::testing::heap::or_throw(weft::testing::heap::try_allocate(size));
}
WEFT_REPLACEMENT void* operator new(std::size_t size, std::align_val_t alignment) {
  return weft::testing::heap::or_throw(
      weft::testing::heap::try_allocate(size, static_cast<std::size_t>(alignment)));
}
WEFT_REPLACEMENT void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return weft::testing::heap::try_allocate(size);
}
WEFT_REPLACEMENT void operator delete(void* block) noexcept { weft::testing::heap::release(block); }
WEFT_REPLACEMENT void operator delete(void* block, std::size_t /*size*/) noexcept {
  weft::testing::heap::release(block);
}
WEFT_REPLACEMENT void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
  weft::testing::heap::release(block);
}
WEFT_REPLACEMENT void operator delete(void* block, std::size_t /*size*/,
                                      std::align_val_t /*alignment*/) noexcept {
  weft::testing::heap::release(block);
}
