#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "work_stealing/victim_order.hpp"
#include "work_stealing/worker_set.hpp"

namespace weft::detail {

/// Hands one thief its victims, a few at a time. A *pass* has every other worker that is awake,
/// beginning with the last that had work and then the nearest. So that one rich victim cannot
/// starve the others, every eighth pass begins at random instead.
class victim_picker {
 public:
  /// Indices are below `limit`.
  victim_picker(int thief, int limit, const worker_set<>& awake, const victim_order& order);

  /// `first` goes ahead of all others, even if it sleeps.
  void begin_pass(std::optional<int> first) noexcept;
  [[nodiscard]] bool is_pass_over() const noexcept { return rest_.empty(); }
  /// Up to `most` of those that are left in this pass.
  std::span<const int> next(std::size_t most) noexcept;

  void note_success(int victim) noexcept { last_success_ = victim; }

  std::size_t random_below(std::size_t limit) noexcept;

 private:
  int thief_;
  std::uint32_t random_;
  unsigned passes_ = 0;
  std::optional<int> last_success_;
  const worker_set<>& awake_;
  const victim_order& order_;
  std::vector<int> victims_;
  std::vector<int> scratch_;
  std::span<const int> rest_;
};

}  // namespace weft::detail
