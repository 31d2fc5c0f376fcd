#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>

#if defined(__SANITIZE_ADDRESS__)
#define WEFT_DETAIL_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define WEFT_DETAIL_ADDRESS_SANITIZER
#endif
#endif

namespace weft::detail {

/// One thread's free coroutine frames, by size. Frames move between threads, so each list is
/// capped. A thread that no executor runs keeps none, and so has nothing to free at its exit.
class frame_cache {
 public:
#ifdef WEFT_DETAIL_ADDRESS_SANITIZER
  static constexpr bool enabled = false;  // Reuse would hide a use after free.
#else
  static constexpr bool enabled = true;
#endif

  [[gnu::always_inline]] void* allocate(std::size_t size) {
    const std::size_t group = group_of(size);
    if (group >= groups) return ::operator new(size);
    block* const head = heads_[group];
    if (head == nullptr || !enabled) [[unlikely]] {
      return ::operator new(size_of(group));
    }
    heads_[group] = head->next;
    ++room_[group];
    return head;
  }

  [[gnu::always_inline]] void release(void* memory, std::size_t size) noexcept {
    const std::size_t group = group_of(size);
    if (group >= groups || room_[group] == 0 || !enabled) [[unlikely]] {
      ::operator delete(memory);
      return;
    }
    --room_[group];
    heads_[group] = new (memory) block{heads_[group]};
  }

  /// Starts keeping frames.
  void open() noexcept;
  /// Frees the frames and keeps no more.
  void close() noexcept;

 private:
  struct block {
    block* next;
  };

  static constexpr std::size_t groups = 64;
  static constexpr std::uint32_t frames_per_group = 256;

  // Sizes of 16n + 8 fill malloc's chunks exactly.
  static constexpr std::size_t group_of(std::size_t size) noexcept { return (size + 7) / 16; }
  static constexpr std::size_t size_of(std::size_t group) noexcept { return (group * 16) + 8; }

  std::array<block*, groups> heads_{};
  std::array<std::uint32_t, groups> room_{};
};

[[gnu::tls_model("initial-exec")]] extern constinit thread_local frame_cache free_frames;

}  // namespace weft::detail
