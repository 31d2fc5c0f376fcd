#pragma once

#include <array>
#include <cstddef>

#include <weft/coro/detail/frame.hpp>
#include <weft/coro/detail/steal_deque.hpp>

#include "work_stealing/overtaking.hpp"

namespace weft::detail {

/// The contents of a worker's deque, set aside because their tree's turn has ended.
///
/// A large tree is a chain of these. The older part is the last entry of the newer, and goes into
/// the deque as one entry: thieves can reach it there, and a later turn moves only the newest part.
/// So it poses as a `frame`, the only kind without a parent.
class suspended_deque : public frame {
 public:
  /// Empties the caller's own deque. What there is no memory for stays. Null if nothing moved.
  static suspended_deque* pack(steal_deque<frame>& deque) noexcept;

  [[nodiscard]] static bool is_one(const frame& entry) noexcept { return entry.parent == nullptr; }

  /// Moves `tree` to the caller's own, empty deque and frees it, but keeps back the task that
  /// `yielded`, or else its newest fork, for the caller to run. So a turn gets something done,
  /// however long the move took.
  static frame& unpack(suspended_deque* tree, steal_deque<frame>& deque) noexcept;

  /// A task that has started, and goes on ahead of the forks.
  frame* yielded = nullptr;
  overtaking overtaken;

 private:
  static constexpr std::size_t capacity = 128;

  suspended_deque() noexcept { parent = nullptr; }

  static suspended_deque* take_part(steal_deque<frame>& deque) noexcept;

  std::array<frame*, capacity> entries_;  // Newest first, and that one is always a fork.
  std::size_t count_ = 0;
};

}  // namespace weft::detail
