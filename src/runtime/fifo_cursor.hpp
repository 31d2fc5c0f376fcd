#pragma once

#include <cstdint>
#include <functional>

#include <weft/coro/detail/work.hpp>

#include "platform/in_steps.hpp"

namespace weft::detail {

/// Called under a queue's lock, so it must be brief and must not throw.
using work_visitor = std::function<void(const work&)>;

/// A place in a FIFO that is in use between the steps of a walk. It visits what was there at the
/// first step and has not left since.
class fifo_cursor {
 public:
  /// Under the FIFO's lock. `pops` counts the items that have left, and may wrap. A FIFO that takes
  /// any out of the middle must count all as having left. True at the end.
  bool step(const work_list& items, std::int64_t size, std::uint32_t pops,
            const work_visitor& visit) noexcept;

 private:
  const work* next_ = nullptr;  // Null before the first step.
  std::int64_t ahead_ = 0;      // The items in front of `next_`.
  std::int64_t left_ = 0;
  std::uint32_t pops_ = 0;
};

}  // namespace weft::detail
