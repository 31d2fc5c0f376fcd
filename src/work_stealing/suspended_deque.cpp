#include "work_stealing/suspended_deque.hpp"

#include <cstdint>
#include <memory>
#include <new>

namespace weft::detail {

suspended_deque* suspended_deque::pack(steal_deque<frame>& deque) noexcept {
  suspended_deque* newest = nullptr;
  for (suspended_deque* newer = nullptr; deque.size_hint() > 0;) {
    suspended_deque* const part = take_part(deque);
    if (part == nullptr) break;
    if (newer == nullptr) {
      newest = part;
    } else {
      newer->entries_[newer->count_++] = part;
    }
    newer = part;
  }
  return newest;
}

suspended_deque* suspended_deque::take_part(steal_deque<frame>& deque) noexcept {
  std::unique_ptr<suspended_deque> part(new (std::nothrow) suspended_deque);
  if (part == nullptr) return nullptr;
  frame* entry = deque.pop();
  // Wrapped anew at each turn, an older part would grow into a chain without end.
  if (entry == nullptr || is_one(*entry)) return static_cast<suspended_deque*>(entry);
  while (entry != nullptr) {
    part->entries_[part->count_++] = entry;
    // The last place is for the older part.
    entry = part->count_ < capacity - 1 ? deque.pop() : nullptr;
  }
  return part.release();
}

frame& suspended_deque::unpack(suspended_deque* tree, steal_deque<frame>& deque) noexcept {
  const std::unique_ptr<suspended_deque> owned(tree);
  auto* next = tree->entries_.begin();
  frame& first = tree->yielded != nullptr ? *tree->yielded : **next++;
  const std::int64_t others = tree->entries_.begin() + tree->count_ - next;
  deque.reserve(others);  // The deque is empty and large enough, so this cannot throw.
  deque.push(others, [next]() mutable { return *next++; });
  return first;
}

}  // namespace weft::detail
