#include "runtime/block_recycler.hpp"

#include <new>
#include <utility>

#include "platform/prefetch.hpp"

namespace weft::detail {
namespace {

constexpr int blocks_per_batch = 64;
/// An idle executor keeps at most twice this many: 3 MB.
constexpr int most_blocks_returned = 8192;

}  // namespace

block_recycler::batch::~batch() {
  while (first_ != nullptr) ::operator delete(std::exchange(first_, first_->next));
}

void* block_recycler::allocate() {
  {
    const lock_guard lock(ready_lock_);
    if (ready_.first_ == nullptr && any_returned_.load(std::memory_order_relaxed)) {
      const lock_guard other_lock(returned_lock_);
      ready_.first_ = std::exchange(returned_.first_, nullptr);
      returned_.count_ = 0;
      any_returned_.store(false, std::memory_order_relaxed);
    }
    if (block* const memory = ready_.first_) {
      ready_.first_ = memory->next;
      if (ready_.first_ != nullptr) prefetch_to_write(ready_.first_, block_size);
      return memory;
    }
  }
  return ::operator new(block_size);
}

void block_recycler::release(void* memory, batch& own) noexcept {
  own.first_ = new (memory) block{own.first_};
  if (own.count_++ == 0) own.last_ = own.first_;
  if (own.count_ < blocks_per_batch) return;

  batch surplus;  // Freed after the lock is released.
  const lock_guard lock(returned_lock_);
  batch& target = returned_.count_ < most_blocks_returned ? returned_ : surplus;
  own.last_->next = std::exchange(target.first_, std::exchange(own.first_, nullptr));
  target.count_ += std::exchange(own.count_, 0);
  any_returned_.store(true, std::memory_order_relaxed);
}

}  // namespace weft::detail
