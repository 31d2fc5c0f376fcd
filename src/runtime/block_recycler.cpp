#include "runtime/block_recycler.hpp"

#include <new>
#include <span>

#include "platform/prefetch.hpp"

namespace weft::detail {
namespace {

/// An idle executor keeps this many, which is 3 MB, and one for each submitter.
constexpr std::size_t most_batches_returned = 256;
/// Enough to hide the way from a distant core.
constexpr std::size_t blocks_prefetched = 8;

void free_blocks(std::span<void* const> blocks) noexcept {
  for (void* const each : blocks) ::operator delete(each);
}

}  // namespace

void block_recycler::batch::clear() noexcept {
  free_blocks(std::span(blocks_).first(count_.load(std::memory_order_acquire)));
  count_.store(0, std::memory_order_relaxed);
}

block_recycler::block_recycler(unsigned submitters)
    : submitters_(submitters), supplies_(submitters_.count() + 1) {}

block_recycler::~block_recycler() {
  for (const auto& each : returned_) free_blocks(each);
}

void* block_recycler::allocate() {
  const unsigned slot = submitters_.own();
  void* memory = nullptr;
  if (slot != thread_slots::shared) {
    memory = take_block(supplies_[slot]);
  } else {
    const brief_lock_guard lock(shared_supply_lock_);
    memory = take_block(supplies_[slot]);
  }
  return memory != nullptr ? memory : ::operator new(block_size);
}

void* block_recycler::take_block(batch& from) noexcept {
  std::size_t count = from.count_.load(std::memory_order_acquire);
  if (count == 0) {
    if (!try_refill(from)) return nullptr;
    count = blocks_per_batch;
    for (void* const each : std::span(from.blocks_).last(blocks_prefetched)) {
      prefetch_to_write(each, block_size);
    }
  }
  void* const memory = from.blocks_[--count];
  if (count >= blocks_prefetched) {
    prefetch_to_write(from.blocks_[count - blocks_prefetched], block_size);
  }
  from.count_.store(count, std::memory_order_release);
  return memory;
}

bool block_recycler::try_refill(batch& empty) noexcept {
  if (!any_returned_.load(std::memory_order_relaxed)) return false;
  const brief_lock_guard lock(returned_lock_);
  if (returned_.empty()) return false;
  empty.blocks_ = returned_.back();
  returned_.pop_back();
  any_returned_.store(!returned_.empty(), std::memory_order_relaxed);
  return true;
}

void block_recycler::release(void* memory, batch& own) noexcept {
  // Relaxed: this batch stays with its thread.
  const std::size_t count = own.count_.load(std::memory_order_relaxed);
  own.blocks_[count] = memory;
  own.count_.store(count + 1, std::memory_order_relaxed);
  if (count + 1 < blocks_per_batch) return;
  if (try_keep(own)) {
    own.count_.store(0, std::memory_order_relaxed);
  } else {
    own.clear();
  }
}

bool block_recycler::try_keep(const batch& full) noexcept {
  const lock_guard lock(returned_lock_);
  if (returned_.size() == most_batches_returned) return false;
  try {
    returned_.push_back(full.blocks_);
  } catch (const std::bad_alloc&) {
    return false;
  }
  any_returned_.store(true, std::memory_order_relaxed);
  return true;
}

}  // namespace weft::detail
