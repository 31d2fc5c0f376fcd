#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

#include <weft/coro/detail/futex_mutex.hpp>

#include "runtime/fork_queue.hpp"
#include "runtime/ready_queue.hpp"

namespace weft::detail {

/// Picks a loop's next item at random. `pick` is for the loop's thread, the rest for any.
class shuffler {
 public:
  explicit shuffler(std::uint64_t seed) : random_(seed) {}

  /// Takes in what is ready, and returns one item and its `tree`, or null.
  work* pick(ready_queue& ready, fork_queue& forks, fork_queue::tree_ref& tree) noexcept;
  [[nodiscard]] bool empty() const noexcept;
  /// Moves the jobs that have not started to `jobs`, from the candidates and then from `ready`.
  void take_new_jobs(ready_queue& ready, work_list& jobs) noexcept;
  /// Visits the candidates in steps.
  void for_each(const work_visitor& visit) const noexcept;

 private:
  struct candidate {
    work* item = nullptr;
    fork_queue::tree_ref tree;
    bool is_fork = false;
  };

  bool make_room() noexcept;

  std::mt19937_64 random_;
  mutable futex_mutex lock_;
  std::vector<candidate> candidates_;
  std::size_t fork_candidates_ = 0;
};

}  // namespace weft::detail
