#include "run_loop/shuffler.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include <weft/detail/job_state.hpp>

namespace weft::detail {
namespace {

/// If every fork were a candidate, a large tree would unfold whole and crowd out the rest.
constexpr std::size_t most_fork_candidates = 256;

}  // namespace

work* shuffler::pick(ready_queue& ready, fork_queue& forks, fork_queue::tree_ref& tree) noexcept {
  const lock_guard lock(lock_);
  while (make_room()) {
    candidate next;
    next.item = forks.restore_tree(ready.pop(), next.tree);
    next.is_fork = next.item == nullptr;
    if (next.is_fork && fork_candidates_ < most_fork_candidates) {
      next.item = forks.pop_within_tree(next.tree);
    }
    if (next.item == nullptr) break;
    if (next.is_fork) ++fork_candidates_;
    candidates_.push_back(std::move(next));
  }
  if (candidates_.empty()) return nullptr;
  // No distribution: those differ between standard libraries, and a seed should not.
  std::swap(candidates_[random_() % candidates_.size()], candidates_.back());
  candidate chosen = std::move(candidates_.back());
  candidates_.pop_back();
  if (chosen.is_fork) --fork_candidates_;
  tree = std::move(chosen.tree);
  return chosen.item;
}

bool shuffler::empty() const noexcept {
  const lock_guard lock(lock_);
  return candidates_.empty();
}

void shuffler::take_new_jobs(ready_queue& ready, work_list& jobs) noexcept {
  const lock_guard lock(lock_);
  std::erase_if(candidates_, [&](const candidate& each) {
    const bool is_new = is_new_job(*each.item);
    if (is_new) jobs.push_back(*each.item);
    return is_new;
  });
  ready.take_if(&is_new_job, jobs);  // Under our lock, so that none slips between the two.
}

void shuffler::for_each(const work_visitor& visit) const noexcept {
  std::size_t next = 0;
  in_steps([&] {
    const lock_guard lock(lock_);
    const std::size_t end = std::min(next + items_per_step, candidates_.size());
    for (; next < end; ++next) visit(*candidates_[next].item);
    return next >= candidates_.size();
  });
}

/// Without memory, fewer items are shuffled. A destructor runs them, so nothing may be thrown.
bool shuffler::make_room() noexcept {
  try {
    if (candidates_.size() == candidates_.capacity())
      candidates_.reserve((2 * candidates_.size()) + 1);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace weft::detail
