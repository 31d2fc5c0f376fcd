#include "runtime/ready_queue.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail {

void ready_queue::push(work& item) noexcept {
  const brief_lock_guard lock(lock_);
  items_.push_back(item);
  size_.fetch_add(1, std::memory_order_seq_cst);  // Pairs with empty().
}

void ready_queue::append(work_list& items, std::int64_t count) noexcept {
  const lock_guard lock(lock_);
  while (work* const item = items.pop_front()) items_.push_back(*item);
  size_.fetch_add(count, std::memory_order_seq_cst);  // Pairs with empty().
}

void ready_queue::shrink(std::int64_t count) noexcept {
  pops_ += static_cast<std::uint32_t>(count);
  // Relaxed: a reader that sees too much only looks in vain.
  size_.store(size_.load(std::memory_order_relaxed) - count, std::memory_order_relaxed);
}

work* ready_queue::pop() noexcept {
  if (empty()) return nullptr;
  const brief_lock_guard lock(lock_);
  work* const item = items_.pop_front();
  if (item != nullptr) shrink(1);
  return item;
}

work* ready_queue::pop_and_share(ready_queue& other, std::int64_t at_most) noexcept {
  if (empty()) return nullptr;
  work_list shared;
  std::int64_t count = 0;
  work* first = nullptr;
  {
    const lock_guard lock(lock_);
    first = items_.pop_front();
    if (first == nullptr) return nullptr;
    count = std::min((size_.load(std::memory_order_relaxed) - 1) / 2, at_most);  // Under the lock.
    for (std::int64_t i = 0; i < count; ++i) shared.push_back(*items_.pop_front());
    shrink(count + 1);
  }
  if (count > 0) other.append(shared, count);
  return first;
}

void ready_queue::take_if(work_filter filter, work_list& taken) noexcept {
  const lock_guard lock(lock_);
  shrink(move_if(filter, items_, taken));
  pops_ += static_cast<std::uint32_t>(size_hint());
}

void ready_queue::for_each(const work_visitor& visit) noexcept {
  if (empty()) return;
  fifo_cursor cursor;
  in_steps([&] {
    const lock_guard lock(lock_);
    return cursor.step(items_, size_hint(), pops_, visit);
  });
}

std::int64_t move_if(work_filter filter, work_list& items, work_list& taken) noexcept {
  std::int64_t moved = 0;
  work_list all = std::exchange(items, {});
  while (work* const item = all.pop_front()) {
    const bool matches = filter(*item);
    (matches ? taken : items).push_back(*item);
    moved += matches ? 1 : 0;
  }
  return moved;
}

}  // namespace weft::detail
