#include "thread_pool/ranked_resumptions.hpp"

#include <algorithm>
#include <new>
#include <utility>

namespace weft::detail {
namespace {

bool toggle(bool& flag) noexcept { return flag = !flag; }

}  // namespace

resumption_queue& ranked_resumptions::queue_for(int rank) noexcept {
  level* found = &ordinary_;
  try {
    if (rank != 0) found = &ranked_[rank];
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it loses its rank, once.
  }
  if (found->items.empty()) found->waits_since = pops_;
  note_arrival();
  size_.add(1);
  return found->items;
}

int ranked_resumptions::highest_rank() const noexcept {
  if (ranked_.empty()) return 0;
  const int highest = ranked_.begin()->first;
  return ordinary_.items.empty() ? highest : std::max(highest, 0);
}

int ranked_resumptions::longest_waiting_rank() const noexcept {
  const auto oldest = std::ranges::min_element(
      ranked_, {}, [](const auto& each) { return each.second.waits_since; });
  if (oldest == ranked_.end()) return 0;
  const bool is_ordinary =
      !ordinary_.items.empty() && ordinary_.waits_since < oldest->second.waits_since;
  return is_ordinary ? 0 : oldest->first;
}

ranked_resumptions::pick ranked_resumptions::choose(std::optional<int> job_rank) noexcept {
  const int highest = highest_rank();
  const int job = job_rank.value_or(highest);
  const bool has_several_ranks = ranked_.size() + (ordinary_.items.empty() ? 0 : 1) > 1;
  if (job == highest && !has_several_ranks) {
    overtakings_ = 0;
  } else if (std::exchange(has_new_arrival_, false) && ++overtakings_ == patience) {
    overtakings_ = 0;
    const bool takes_job = job_rank.has_value() && toggle(job_next_out_of_order_);
    return takes_job ? pick::new_job : pick::longest_waiting;
  }
  const bool takes_job = job == highest ? toggle(job_next_among_equals_) : job > highest;
  return takes_job ? pick::new_job : pick::highest;
}

work& ranked_resumptions::pop(pick which, fork_queue::tree_ref& tree) noexcept {
  const int rank = which == pick::longest_waiting ? longest_waiting_rank() : highest_rank();
  level& from = rank == 0 ? ordinary_ : ranked_.find(rank)->second;
  work& item = *from.items.pop(tree);
  size_.add(-1);
  from.waits_since = ++pops_;
  if (rank != 0 && from.items.empty()) ranked_.erase(rank);
  return item;
}

bool ranked_resumptions::step(fifo_cursor& cursor, const work_visitor& visit) const noexcept {
  if (!ordinary_.items.step(cursor, visit)) return false;
  for (const auto& [rank, each] : ranked_) {
    for (fifo_cursor own; !each.items.step(own, visit);) {
    }
  }
  return true;
}

void ranked_resumptions::take_if(work_filter filter, work_list& taken) noexcept {
  size_.add(-ordinary_.items.take_if(filter, taken));
  for (auto& [rank, each] : ranked_) size_.add(-each.items.take_if(filter, taken));
  std::erase_if(ranked_, [](const auto& each) { return each.second.items.empty(); });
}

}  // namespace weft::detail
