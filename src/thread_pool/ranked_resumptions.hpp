#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>

#include "runtime/resumption_queue.hpp"
#include "thread_pool/queue_size.hpp"

namespace weft::detail {

/// The resumptions of a `thread_pool`, by the rank of their jobs, and the choice between them and
/// its new jobs. Without a priority queue all ranks are zero. For one thread at a time.
///
/// The highest rank goes first, and a new job and a resumption of one rank take turns. A backlog is
/// worked off in that order. But a task that is inside must resume, so while work keeps arriving,
/// one pick in `patience` ignores ranks.
class ranked_resumptions {
 public:
  static constexpr int patience = 64;

  enum class pick : std::uint8_t { new_job, highest, longest_waiting };

  [[nodiscard]] bool empty() const noexcept { return ordinary_.items.empty() && ranked_.empty(); }
  /// Any thread may ask, for a hint.
  [[nodiscard]] std::int64_t size() const noexcept { return size_.get(); }

  /// The queue for an item of `rank`, which the caller must then push. Without memory for a new
  /// rank it is that of zero.
  resumption_queue& queue_for(int rank) noexcept;
  /// For a new job, which the pool queues elsewhere.
  void note_arrival() noexcept { has_new_arrival_ = true; }

  // These two need a resumption.

  /// `job_rank` is that of the next new job. Without one it may still say `new_job`, for a job that
  /// the pool has yet to collect.
  pick choose(std::optional<int> job_rank) noexcept;
  /// From the highest rank, unless `longest_waiting` is asked for.
  work& pop(pick which, fork_queue::tree_ref& tree) noexcept;

  void take_if(work_filter filter, work_list& taken) noexcept;
  /// Visits some of rank zero, and at their end all others, whose queues come and go. True then.
  bool step(fifo_cursor& cursor, const work_visitor& visit) const noexcept;

 private:
  struct level {
    resumption_queue items;
    /// The count of pops when it began to wait, or was last served.
    std::uint64_t waits_since = 0;
  };

  [[nodiscard]] int highest_rank() const noexcept;
  [[nodiscard]] int longest_waiting_rank() const noexcept;

  level ordinary_;
  std::map<int, level, std::greater<>> ranked_;  // None is empty.
  queue_size size_;
  std::uint64_t pops_ = 0;
  int overtakings_ = 0;
  bool has_new_arrival_ = false;
  // Apart, or the picks that ignore ranks could fall in step with the others.
  bool job_next_among_equals_ = true;
  bool job_next_out_of_order_ = true;
};

}  // namespace weft::detail
