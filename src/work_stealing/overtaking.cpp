#include "work_stealing/overtaking.hpp"

#include <utility>

namespace weft::detail {
namespace {

/// From this many nested forks on, a task is taken to be part of a recursion.
constexpr int recursion_depth = 3;
/// Bounds the search for them, through timeouts and scopes.
constexpr int most_nodes_searched = 16;
/// How often such a task may overtake the same fork.
constexpr int most_times_in_recursion = 8;
/// A loop round a recursion overtakes ever different forks, so after this many yields any one will
/// do. A prime, so that no short loop falls in step with it.
constexpr int most_yields_in_all = 4093;
constexpr int yields_per_slice = 16;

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

int overtaking::count(const steal_deque<frame>& forks, int yields) noexcept {
  const frame* const newest = forks.peek_newest();
  if (newest == nullptr) return 0;
  times_ = std::exchange(fork_, newest) == newest ? times_ + 1 : 1;
  yields_in_all_ += yields;
  if (yields_in_all_ >= most_yields_in_all) {
    yields_in_all_ -= most_yields_in_all;
    times_ += most_times_in_recursion;
  }
  return times_;
}

bool overtaking::is_overdue(const steal_deque<frame>& forks) noexcept {
  const int times = count(forks, yields_per_slice);
  return times > most_times_in_recursion || (times > 1 && !is_in_recursion());
}

bool overtaking::keeps_place(const steal_deque<frame>& forks) noexcept {
  const int times = count(forks, 1);
  return times > 0 && times <= most_times_in_recursion && is_in_recursion();
}

}  // namespace weft::detail
