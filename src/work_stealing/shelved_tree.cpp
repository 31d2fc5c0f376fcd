#include "work_stealing/shelved_tree.hpp"

#include <cstdint>
#include <memory>
#include <new>

namespace weft::detail {

shelved_tree* shelved_tree::pack(steal_deque<frame>& deque) noexcept {
  shelved_tree* newest = nullptr;
  for (shelved_tree* newer = nullptr; deque.size_hint() > 0;) {
    std::unique_ptr<shelved_tree> part(new (std::nothrow) shelved_tree);
    if (part == nullptr) break;
    while (part->count_ < capacity - 1) {  // One place is kept for the older part.
      frame* const entry = deque.pop();
      if (entry == nullptr) break;
      part->entries_[part->count_++] = entry;
    }
    if (part->count_ == 0) break;  // Thieves were faster.
    if (newer == nullptr) {
      newest = part.get();
    } else {
      newer->entries_[newer->count_++] = part.get();
    }
    newer = part.release();
  }
  return newest;
}

frame& shelved_tree::unpack(shelved_tree* tree, steal_deque<frame>& deque) noexcept {
  const std::unique_ptr<shelved_tree> owned(tree);
  const auto older = static_cast<std::int64_t>(tree->count_) - 1;
  deque.reserve(older);  // The deque is empty and large enough, so this cannot throw.
  deque.push(older, [next = tree->entries_.begin()]() mutable { return *++next; });
  frame& newest = *tree->entries_.front();
  // A tree is only ever the oldest entry, so the deque is still empty if this is one.
  return is_one(newest) ? unpack(static_cast<shelved_tree*>(&newest), deque) : newest;
}

}  // namespace weft::detail
