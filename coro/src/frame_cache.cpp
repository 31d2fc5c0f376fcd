#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <utility>

#include <weft/coro/detail/frame_cache.hpp>

namespace weft::detail {

constinit frame_cache::block frame_cache::open_sentinel{.next = nullptr, .room = frames_per_group};
constinit frame_cache::block frame_cache::closed_sentinel{.next = nullptr, .room = 0};

constinit thread_local frame_cache free_frames;

// An over-aligned frame lies inside a larger block, whose address follows it. The aligned
// `operator new` would take glibc's arena lock each time, and leave small holes behind.
void* frame_cache::allocate_block(std::size_t size) {
  if (!is_over_aligned(size)) {
    return ::operator new(size > largest ? size : size_of(group_of(size)));
  }
  // No member lies at offset zero, so none can need more than half of the frame.
  constexpr std::size_t usual = __STDCPP_DEFAULT_NEW_ALIGNMENT__;
  const std::size_t alignment =
      std::max(std::has_single_bit(size) ? size / 2 : size & -size, usual);
  std::size_t room = size + alignment - usual;
  void* const start = ::operator new(room + sizeof(void*));
  void* frame = start;
  std::align(alignment, size, frame, room);
  std::memcpy(static_cast<std::byte*>(frame) + size, static_cast<const void*>(&start),
              sizeof start);
  return frame;
}

void frame_cache::throw_bad_alloc() { throw std::bad_alloc(); }

void frame_cache::free_block(void* memory, std::size_t size) noexcept {
  if (is_over_aligned(size)) {
    std::memcpy(static_cast<void*>(&memory), static_cast<std::byte*>(memory) + size, sizeof memory);
  }
  ::operator delete(memory);
}

void frame_cache::open() noexcept { heads_.fill(&open_sentinel); }

void frame_cache::close() noexcept {
  for (std::size_t group = 0; group < groups; ++group) {
    block* head = std::exchange(heads_[group], &closed_sentinel);
    while (head->next != nullptr) free_block(std::exchange(head, head->next), size_of(group));
  }
}

}  // namespace weft::detail
