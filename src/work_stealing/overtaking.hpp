#pragma once

// When a running task must give way to the forks that wait below it in the deque.
//
// A task that gives way becomes a tree of its own. If every level of a recursion did, the
// recursion would unfold breadth-first. If none did, a loop would starve its siblings. The two
// differ in that a loop keeps overtaking one and the same fork.

#include <weft/coro/detail/frame.hpp>
#include <weft/coro/detail/steal_deque.hpp>

namespace weft::detail {

/// Belongs to one tree, and is set aside with its deque.
class overtaking {
 public:
  /// At the end of a time slice. True if the turn must end for the sake of `forks`.
  bool is_overdue(const steal_deque<frame>& forks) noexcept;
  /// For a task that yields. True if it stays ahead of `forks`.
  bool keeps_place(const steal_deque<frame>& forks) noexcept;

 private:
  /// Returns how often in a row the newest of `forks` has now been overtaken. This time is
  /// worth so many `yields`.
  int count(const steal_deque<frame>& forks, int yields) noexcept;

  const frame* fork_ = nullptr;  // Only an address.
  int times_ = 0;
  int yields_in_all_ = 0;
};

}  // namespace weft::detail
