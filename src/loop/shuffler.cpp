#include "loop/shuffler.hpp"

#include <new>
#include <utility>

namespace weft::detail {
namespace {

/// If every fork were in the draw, a large tree would unfold whole and crowd out the rest (rule 7).
constexpr std::size_t most_forks_in_draw = 256;

}  // namespace

work* shuffler::pick(ready_queue& ready, fork_queue& forks, fork_queue::tree_ref& tree) noexcept {
  const holding lock(lock_);
  while (make_room()) {
    lot next;
    next.item = forks.recall(ready.pop(), next.tree);
    next.is_fork = next.item == nullptr;
    if (next.is_fork && forks_in_lots_ < most_forks_in_draw) next.item = forks.pop(next.tree);
    if (next.item == nullptr) break;
    if (next.is_fork) ++forks_in_lots_;
    lots_.push_back(std::move(next));
  }
  if (lots_.empty()) return nullptr;
  // No distribution: those differ between standard libraries, and a seed should not.
  std::swap(lots_[random_() % lots_.size()], lots_.back());
  lot drawn = std::move(lots_.back());
  lots_.pop_back();
  if (drawn.is_fork) --forks_in_lots_;
  tree = std::move(drawn.tree);
  return drawn.item;
}

bool shuffler::empty() const noexcept {
  const holding lock(lock_);
  return lots_.empty();
}

void shuffler::take_new_jobs(ready_queue& ready, work_list& jobs) noexcept {
  const holding lock(lock_);
  std::erase_if(lots_, [&](const lot& each) {
    const bool is_new = is_new_job(*each.item);
    if (is_new) jobs.push_back(*each.item);
    return is_new;
  });
  ready.take_new_jobs(jobs);  // Under our lock, so that none slips between the two.
}

/// Without memory, fewer items are shuffled. A destructor runs them, so nothing may be thrown.
bool shuffler::make_room() noexcept {
  try {
    if (lots_.size() == lots_.capacity()) lots_.reserve((2 * lots_.size()) + 1);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace weft::detail
