#include "work_stealing/shelved_tree.hpp"

#include <cstdint>
#include <memory>
#include <new>

namespace weft::detail {

shelved_tree* shelved_tree::pack(steal_deque<frame>& deque) noexcept {
  shelved_tree* newest = nullptr;
  for (shelved_tree* newer = nullptr; deque.size_hint() > 0;) {
    shelved_tree* const part = take_part(deque);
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

shelved_tree* shelved_tree::take_part(steal_deque<frame>& deque) noexcept {
  std::unique_ptr<shelved_tree> part(new (std::nothrow) shelved_tree);
  if (part == nullptr) return nullptr;
  frame* entry = deque.pop();
  // Wrapped anew at each turn, an older part would grow into a chain without end.
  if (entry == nullptr || is_one(*entry)) return static_cast<shelved_tree*>(entry);
  while (entry != nullptr) {
    part->entries_[part->count_++] = entry;
    // The last place is for the older part.
    entry = part->count_ < capacity - 1 ? deque.pop() : nullptr;
  }
  return part.release();
}

frame& shelved_tree::unpack(shelved_tree* tree, steal_deque<frame>& deque) noexcept {
  const std::unique_ptr<shelved_tree> owned(tree);
  const auto older = static_cast<std::int64_t>(tree->count_) - 1;
  deque.reserve(older);  // The deque is empty and large enough, so this cannot throw.
  deque.push(older, [next = tree->entries_.begin()]() mutable { return *++next; });
  return *tree->entries_.front();
}

}  // namespace weft::detail
