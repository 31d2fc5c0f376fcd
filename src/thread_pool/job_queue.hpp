#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include <weft/detail/job_state.hpp>
#include <weft/queue.hpp>

#include "thread_pool/queue_size.hpp"

namespace weft::detail {

/// A job joins the stop tree only when it starts, so until then lists may use that hook.
using job_list = intrusive_list<job_state, stop_link>;

/// The queue of a `thread_pool`, of any kind. For one thread at a time.
class job_queue {
 public:
  /// A list can only be fetched from its submitter's core one job after the other. So a queued
  /// job's `work::next` may name the job this many places behind it, as a hint for prefetching.
  static constexpr int lookahead = 8;

  explicit job_queue(queue_spec spec) noexcept : spec_(spec) {}

  /// Of the same kind. Jobs beyond its capacity stay.
  void resize(queue_spec spec) noexcept { spec_ = spec; }

  /// Any thread may ask, for a hint.
  [[nodiscard]] std::int64_t size() const noexcept { return size_.get(); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] std::int64_t room() const noexcept { return spec_.capacity - size(); }
  [[nodiscard]] bool is_full() const noexcept { return room() <= 0; }

  /// Throws `std::bad_alloc` only for a priority that no queued job has.
  void push(job_state& job);
  /// For a FIFO queue: takes `count` jobs that are marked as queued already.
  void append(job_list& jobs, std::int64_t count) noexcept;
  void remove(job_state& job) noexcept;
  /// The job that is to start next, or null.
  [[nodiscard]] job_state* front() const noexcept;
  /// What orders the job: its priority in a priority queue, and otherwise zero.
  [[nodiscard]] int rank_of(const job_state& job) const noexcept;
  /// That of the job which `item` is part of.
  [[nodiscard]] int rank_of_work(const work& item) const noexcept;

  /// For one walk at a time, between whose steps the queue may be used. Returns its size.
  std::int64_t begin_walk() noexcept;
  /// The next job of that walk, or null at its end.
  const job_state* walk_on() noexcept;

 private:
  /// In the order of `ordinary_` and then `ranked_`. Null at the end.
  [[nodiscard]] const job_state* listed_after(const job_state& job) const noexcept;

  queue_spec spec_;
  queue_size size_;
  job_list ordinary_;                               // Priority zero, and all of a FIFO queue.
  std::map<int, job_list, std::greater<>> ranked_;  // None is empty.
  const job_state* walk_next_ = nullptr;
};

}  // namespace weft::detail
