#include "work_stealing/overtaking.hpp"

namespace weft::detail {
namespace {

/// From this many nested forks on, a task is taken to be part of a recursion.
constexpr int recursion_depth = 3;
/// Bounds the search for them, through timeouts and scopes.
constexpr int most_nodes_searched = 16;
/// How often such a task may overtake the same fork.
constexpr int most_times_in_recursion = 8;

bool is_in_recursion() noexcept {
  int forks = 0;
  const stop_node* node = this_thread.node;
  for (int i = 0; i < most_nodes_searched && node != nullptr; ++i, node = node->parent()) {
    if (node->kind() == link_kind::job) break;
    if (node->kind() == link_kind::fork && ++forks == recursion_depth) return true;
  }
  return false;
}

}  // namespace

int overtaking::count(const steal_deque<frame>& forks) noexcept {
  const frame* const newest = forks.peek_newest();
  times_ = newest == fork_ ? times_ + 1 : 1;
  fork_ = newest;
  if (newest == nullptr) times_ = 0;
  return times_;
}

bool overtaking::is_overdue(const steal_deque<frame>& forks) noexcept {
  const int times = count(forks);
  return times > most_times_in_recursion || (times > 1 && !is_in_recursion());
}

bool overtaking::keeps_place(const steal_deque<frame>& forks) noexcept {
  const int times = count(forks);
  return times > 0 && times <= most_times_in_recursion && is_in_recursion();
}

}  // namespace weft::detail
