#pragma once

// A Chase-Lev deque whose owner rarely pays for a fence.
//
// The owner pushes and pops at `bottom`; thieves take from `top`, which only grows. The owner and
// a thief that want the same item must each see the other, which takes a fence on both sides.
// Thieves only ever want the oldest items, while nearly all pushes and pops touch the newest. So
// the owner publishes a boundary, `fenced_end`, a little past `top`:
//
//   D1. Below the boundary the owner writes `bottom` with seq_cst, as in plain Chase-Lev.
//   D2. From the boundary on it uses a light fence only. A thief that finds `top` there *raises*
//       the boundary past all items, and runs one heavy fence. The owner reads the boundary after
//       it writes `bottom`, so that fence either publishes the write or shows it the new boundary.
//   D3. Except during a raise, the owner may move the boundary either way. A thief that trusts an
//       older one has read `top` before the move, so the owner sees that `top` and contends for it.

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <limits>
#include <memory>
#include <utility>

#include <weft/coro/detail/atomics.hpp>

namespace weft::detail {

template <class T, class Atomics = native_atomics>
class steal_deque {
  template <class U>
  using atomic = typename Atomics::template atomic<U>;
  using index = std::int64_t;

 public:
  /// `capacity` is a power of two. `margin` is the least distance at which the boundary is set.
  explicit steal_deque(index capacity = 256, index margin = 4)
      : margin_(Atomics::has_heavy_fence() ? margin : past_all) {
    fenced_end_.store(margin_, std::memory_order_relaxed);  // Not shared yet.
    install(std::make_unique<ring>(capacity), 0);
  }

  // The owner's side. It reads its own writes to `bottom_` relaxed.

  [[nodiscard]] bool has_room(index count) const noexcept { return own_bottom() + count <= limit_; }

  /// Makes `has_room(count)` true. Throws `std::bad_alloc` and changes nothing if it cannot.
  void reserve(index count) {
    // Acquire pairs with the exchange in steal(): that thief has read the slot we may now reuse.
    const index top = top_.load(std::memory_order_acquire);
    const index bottom = own_bottom();
    limit_ = top + mask_ + 1;
    if (has_room(count)) return;
    auto larger = std::make_unique<ring>(
        static_cast<index>(std::bit_ceil(static_cast<std::uint64_t>(bottom - top + count))));
    for (index i = top; i < bottom; ++i) {
      // Relaxed: install() publishes the slots.
      larger->entries[i & larger->mask].store(slot(i), std::memory_order_relaxed);
    }
    install(std::move(larger), top);
  }

  /// Pushes `count` items, for which there must be room. `next()` gives them newest first. A
  /// seq_cst load after this, and a `certainly_empty()` after a seq_cst store, cannot both miss.
  template <class Next>
  [[gnu::always_inline]] void push(index count, Next next) noexcept {
    const index bottom = own_bottom();
    auto* const entries = slots_;
    const index mask = mask_;
    // Relaxed: move_bottom() publishes the slots.
    for (index i = count - 1; i >= 0; --i) {
      entries[(bottom + i) & mask].store(next(), std::memory_order_relaxed);
    }
    // Relaxed: any boundary is safe.
    if (count > 1 && bottom < fenced_end_.load(std::memory_order_relaxed)) [[unlikely]] {
      fence_wide_push(count);
    }
    move_bottom(bottom + count, bottom);
  }

  /// Takes back the newest item. False if there is none, or a thief got it.
  [[gnu::always_inline]] bool take_back() noexcept {
    const index last = own_bottom() - 1;
    move_bottom(last, last);
    // Pairs with the load of `bottom_` in steal(): we see its claim, or it sees ours.
    const index top = top_.load(std::memory_order_seq_cst);
    return top < last || contend_for_last(top, last);
  }

  /// The newest item, or null.
  T* pop() noexcept {
    const index last = own_bottom() - 1;
    return size_hint() > 0 && take_back() ? slot(last) : nullptr;
  }

  /// The address of the newest item, or null. A thief may be taking it.
  [[nodiscard]] const T* peek_newest() const noexcept {
    return size_hint() > 0 ? slot(own_bottom() - 1) : nullptr;
  }

  /// For an owner that is about to compute for a while: no thief then needs a heavy fence.
  void fence_all() noexcept { move_boundary(past_all); }

  /// Puts the boundary a little past `top` again.
  void fence_oldest() noexcept {
    if (margin_ == past_all) return;
    // Relaxed: a stale `top` only leaves the boundary nearer.
    const index top = top_.load(std::memory_order_relaxed);
    move_boundary(top + std::max(margin_, (own_bottom() - top) / 4));
  }

  // Any thread.

  /// The oldest item, or null if there is none or another thread got it.
  T* steal() noexcept {
    if (size_hint() <= 0) return nullptr;
    // Pairs with the exchanges on `top_`, and comes before our load of `bottom_` for every thread.
    index top = top_.load(std::memory_order_seq_cst);
    if (!try_settle(top) || top >= settled_bottom()) return nullptr;
    // Acquire pairs with install(). The slot is relaxed: `bottom_` published it.
    const ring* const current = ring_.load(std::memory_order_acquire);
    T* const item = current->entries[top & current->mask].load(std::memory_order_relaxed);
    // Pairs with the load of `top_` in take_back(), and with reserve().
    return top_.compare_exchange_strong(top, top + 1, std::memory_order_seq_cst,
                                        std::memory_order_relaxed)
               ? item
               : nullptr;
  }

  /// The check before a thread sleeps; see `push`.
  [[nodiscard]] bool certainly_empty() noexcept {
    const index top = top_.load(std::memory_order_seq_cst);  // As in steal().
    if (!try_settle(top)) Atomics::heavy_fence();
    return top >= settled_bottom();
  }

  /// Relaxed, so only a hint. Never too small for the owner.
  [[nodiscard]] index size_hint() const noexcept {
    return bottom_.load(std::memory_order_relaxed) - top_.load(std::memory_order_relaxed);
  }

 private:
  // NOLINTBEGIN(modernize-avoid-c-arrays): the size is known only at run time.
  struct ring {
    explicit ring(index capacity)
        : mask(capacity - 1),
          entries(std::make_unique<atomic<T*>[]>(static_cast<std::size_t>(capacity))) {}
    index mask;
    std::unique_ptr<atomic<T*>[]> entries;
    std::unique_ptr<ring> outgrown;  // Kept, because a slow thief may still read it.
  };
  // NOLINTEND(modernize-avoid-c-arrays)

  // Two values of the boundary. The owner fences every item under either.
  static constexpr index past_all = std::numeric_limits<index>::max(), being_raised = past_all - 1;

  [[nodiscard]] index own_bottom() const noexcept {
    return bottom_.load(std::memory_order_relaxed);
  }
  [[nodiscard]] T* slot(index i) const noexcept {
    return slots_[i & mask_].load(std::memory_order_relaxed);
  }

  [[gnu::always_inline]] void move_bottom(index bottom, index oldest_touched) noexcept {
    // D2. Release pairs with settled_bottom(). The light fence pairs with the heavy one in
    // try_settle(), and so orders the relaxed load.
    bottom_.store(bottom, std::memory_order_release);
    Atomics::light_fence();
    if (oldest_touched < fenced_end_.load(std::memory_order_relaxed)) [[unlikely]] {
      bottom_.store(bottom, std::memory_order_seq_cst);  // D1. Pairs with settled_bottom().
    }
  }

  void move_boundary(index wanted) noexcept {
    index boundary = fenced_end_.load(std::memory_order_relaxed);  // The exchange checks it.
    if (boundary == wanted || boundary == being_raised) return;
    // D3. Pairs with try_settle(): whoever trusts this boundary sees our earlier pushes and pops.
    fenced_end_.compare_exchange_strong(boundary, wanted, std::memory_order_seq_cst);
  }

  /// The children of the oldest fork may all be stolen at once. Relaxed: any boundary is safe.
  [[gnu::noinline]] void fence_wide_push(index count) noexcept {
    const index wanted = own_bottom() + count + 1;
    if (size_hint() < margin_ && fenced_end_.load(std::memory_order_relaxed) < wanted) {
      move_boundary(wanted);
    }
  }

  /// Makes `bottom_` trustworthy about the item at `top`. False if another thread is at it, so
  /// that a crowd of thieves runs one heavy fence and not one each.
  [[nodiscard]] bool try_settle(index top) noexcept {
    // These pair with move_boundary(), and with each other.
    index boundary = fenced_end_.load(std::memory_order_seq_cst);
    if (boundary == being_raised) return false;
    if (top < boundary) return true;
    if (!fenced_end_.compare_exchange_strong(boundary, being_raised, std::memory_order_seq_cst)) {
      return false;
    }
    Atomics::heavy_fence();
    fenced_end_.store(past_all, std::memory_order_seq_cst);
    return true;
  }

  [[nodiscard]] index settled_bottom() const noexcept {
    return bottom_.load(std::memory_order_seq_cst);  // Pairs with move_bottom().
  }

  [[gnu::noinline]] bool contend_for_last(index top, index last) noexcept {
    // Pairs with the exchange in steal(): one of the two gets the item.
    const bool won =
        top == last && top_.compare_exchange_strong(top, top + 1, std::memory_order_seq_cst,
                                                    std::memory_order_relaxed);
    // Release, as every store that settled_bottom() may read.
    bottom_.store(last + 1, std::memory_order_release);
    // `top` has grown. Relaxed: any boundary is safe.
    if (fenced_end_.load(std::memory_order_relaxed) <= last + 1) fence_oldest();
    return won;
  }

  void install(std::unique_ptr<ring> next, index top) noexcept {
    slots_ = next->entries.get();
    mask_ = next->mask;
    limit_ = top + mask_ + 1;
    next->outgrown = std::move(owned_);
    owned_ = std::move(next);
    ring_.store(owned_.get(), std::memory_order_release);  // Pairs with steal().
  }

  alignas(cache_line) atomic<index> bottom_{0};
  atomic<index> fenced_end_{0};
  atomic<T*>* slots_ = nullptr;
  index mask_ = 0;
  index limit_ = 0;  // `bottom_` may reach this without a look at `top_`.
  index margin_;
  std::unique_ptr<ring> owned_;

  alignas(cache_line) atomic<index> top_{0};
  atomic<ring*> ring_{nullptr};
};

}  // namespace weft::detail
