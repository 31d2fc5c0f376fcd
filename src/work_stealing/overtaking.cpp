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
/// A loop round a recursion overtakes ever different forks, so now and then any one will do. A
/// prime, so that no short loop falls in step with it.
constexpr unsigned most_times_in_all = 251;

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
  if (newest == nullptr) return 0;
  times_ = std::exchange(fork_, newest) == newest ? times_ + 1 : 1;
  if (++all_times_ % most_times_in_all == 0) times_ += most_times_in_recursion;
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
