#pragma once

#include <array>
#include <cstddef>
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
///
/// A compiler does not say how a frame must be aligned, but its size is a multiple of that. So a
/// frame whose size is a multiple of 32 is aligned as if it held the strictest type that fits.
class frame_cache {
 public:
#ifdef WEFT_DETAIL_ADDRESS_SANITIZER
  static constexpr bool enabled = false;  // Reuse would hide a use after free.
#else
  static constexpr bool enabled = true;
#endif

  constexpr frame_cache() noexcept { heads_.fill(&closed_sentinel); }

  [[gnu::always_inline]] void* allocate(std::size_t size) {
    const std::size_t group = group_of(size);
    if (!enabled || group == no_group || heads_[group]->next == nullptr) [[unlikely]] {
      return allocate_slow(size);
    }
    block* const head = heads_[group];
    heads_[group] = head->next;
    return head;
  }

  [[gnu::always_inline]] void release(void* memory, std::size_t size) noexcept {
    const std::size_t group = group_of(size);
    if (!enabled || group == no_group || heads_[group]->room == 0) [[unlikely]] {
      free_block(memory, size);
      return;
    }
    block* const head = heads_[group];
    heads_[group] = new (memory) block{.next = head, .room = head->room - 1};
  }

  /// Starts keeping frames.
  void open() noexcept;
  /// Frees the frames and keeps no more.
  void close() noexcept;

 private:
  struct block {
    block* next;
    std::size_t room;  ///< How many more its list takes while it is the head.
  };

  static constexpr std::size_t largest = 1016;
  static constexpr std::size_t plain_groups = 64;
  static constexpr std::size_t groups = plain_groups + 32;
  static constexpr std::size_t no_group = groups;
  static constexpr std::size_t frames_per_group = 256;

  static constexpr bool is_over_aligned(std::size_t size) noexcept { return size % 32 == 0; }

  /// Plain blocks have 16n + 8 bytes, which fill malloc's chunks exactly.
  static constexpr std::size_t group_of(std::size_t size) noexcept {
    if (size > largest) return no_group;
    return is_over_aligned(size) ? plain_groups + (size / 32) : (size + 7) / 16;
  }
  static constexpr std::size_t size_of(std::size_t group) noexcept {
    return group < plain_groups ? (group * 16) + 8 : (group - plain_groups) * 32;
  }

#if defined(__clang__) && __clang_major__ >= 17 && (defined(__x86_64__) || defined(__aarch64__))
  /// A plain call would make every coroutine save its arguments' registers, even when it does not
  /// get here. Neither the unwinder nor a PLT keeps them, hence the noexcept and the visibility.
  [[clang::preserve_most, gnu::noinline, gnu::visibility("hidden")]] static void*
  try_allocate_block(std::size_t size) noexcept {
    try {
      return allocate_block(size);
    } catch (...) {
      return nullptr;
    }
  }
  [[gnu::always_inline]] static void* allocate_slow(std::size_t size) {
    void* const memory = try_allocate_block(size);
    if (memory == nullptr) throw_bad_alloc();
    return memory;
  }
#else
  [[gnu::always_inline]] static void* allocate_slow(std::size_t size) {
    return allocate_block(size);
  }
#endif

  [[noreturn]] static void throw_bad_alloc();
  static void* allocate_block(std::size_t size);
  static void free_block(void* memory, std::size_t size) noexcept;

  // Each list ends in one of these, so that it always has a head to ask for room. All threads share
  // them, and none writes to them.
  static block open_sentinel;
  static block closed_sentinel;

  std::array<block*, groups> heads_;
};

extern constinit thread_local frame_cache free_frames;

}  // namespace weft::detail
