#include "thread_pool/job_queue.hpp"

#include <stdexcept>
#include <utility>

#include <weft/coro/detail/checks.hpp>

#include "platform/prefetch.hpp"

namespace weft {

detail::queue_shape::queue_shape(queue_order kind, std::int64_t room)
    : order(kind), capacity(room) {
  if (kind != queue_order::synchronous) {
    above_zero(capacity, "queue capacity");
  } else if (capacity != 0) {
    throw std::invalid_argument("weft: a synchronous queue has no queue capacity to set");
  }
}

queue_spec queue::array(std::int64_t capacity) { return {detail::queue_order::fifo, capacity}; }
queue_spec queue::linked(std::int64_t capacity) { return {detail::queue_order::fifo, capacity}; }
queue_spec queue::synchronous() { return {detail::queue_order::synchronous, 0}; }
queue_spec queue::priority(std::int64_t capacity) {
  return {detail::queue_order::priority, capacity};
}

namespace detail {
namespace {

/// The second, because taking the first writes to it.
void prefetch_second(const job_list& jobs) noexcept {
  const job_state* const second = jobs.empty() ? nullptr : jobs.next(*jobs.front());
  if (second != nullptr) prefetch_to_write(second, sizeof(job_state));
}

}  // namespace

int job_queue::rank_of(const job_state& job) const noexcept {
  return spec_.order == queue_order::priority ? job.priority() : 0;
}

int job_queue::rank_of_work(const work& item) const noexcept {
  const job_state* const job = spec_.order == queue_order::priority ? job_of(item) : nullptr;
  return job != nullptr ? job->priority() : 0;
}

void job_queue::push(job_state& job) {
  const int rank = rank_of(job);
  (rank == 0 ? ordinary_ : ranked_[rank]).push_back(job);
  job.kept_in = job_state::place::queue;
  size_.add(1);
}

void job_queue::append(job_list& jobs, std::int64_t count) noexcept {
  ordinary_.append(jobs);
  size_.add(count);
}

void job_queue::remove(job_state& job) noexcept {
  if (&job == walk_next_) walk_next_ = listed_after(job);
  if (const int rank = rank_of(job); rank == 0) {
    if (job.next != nullptr) prefetch_to_write(job.next, sizeof(job_state));
    ordinary_.remove(job);
    prefetch_second(ordinary_);
  } else {
    const auto equals = ranked_.find(rank);
    equals->second.remove(job);
    if (equals->second.empty()) ranked_.erase(equals);
  }
  job.kept_in = job_state::place::elsewhere;
  size_.add(-1);
}

const job_state* job_queue::listed_after(const job_state& job) const noexcept {
  const int rank = rank_of(job);
  const job_list& equals = rank == 0 ? ordinary_ : ranked_.find(rank)->second;
  if (const job_state* const next = equals.next(job)) return next;
  const auto following = rank == 0 ? ranked_.begin() : ranked_.upper_bound(rank);
  return following != ranked_.end() ? following->second.front() : nullptr;
}

std::int64_t job_queue::begin_walk() noexcept {
  walk_next_ = ordinary_.empty() ? front() : ordinary_.front();
  return size();
}

const job_state* job_queue::walk_on() noexcept {
  return walk_next_ != nullptr ? std::exchange(walk_next_, listed_after(*walk_next_)) : nullptr;
}

job_state* job_queue::front() const noexcept {
  if (ranked_.empty() || (ranked_.begin()->first < 0 && !ordinary_.empty())) {
    return ordinary_.front();
  }
  return ranked_.begin()->second.front();
}

}  // namespace detail
}  // namespace weft
