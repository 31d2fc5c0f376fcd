#include "work_stealing/victim_picker.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail {

victim_picker::victim_picker(int thief, int limit, const worker_set<>& awake,
                             const victim_order& order)
    : thief_(thief),
      random_(static_cast<std::uint32_t>(thief) + 1),
      awake_(awake),
      order_(order),
      victims_(static_cast<std::size_t>(limit)),
      scratch_(victims_.size()) {}

void victim_picker::begin_pass(std::optional<int> first) noexcept {
  constexpr unsigned passes_per_random_one = 8;
  const bool is_random = ++passes_ % passes_per_random_one == 0;
  const std::optional<int> rich = std::exchange(last_success_, std::nullopt);
  if (!first.has_value() && !is_random) first = rich;

  auto end = victims_.begin();
  if (first.has_value() && *first != thief_) *end++ = *first;
  const auto others = end;
  awake_.any_of([&](int each) {
    if (each != thief_ && each != first) *end++ = each;
    return false;
  });
  if (const auto count = static_cast<std::size_t>(end - others); count > 1) {
    std::rotate(others, others + static_cast<std::ptrdiff_t>(random_below(count)), end);
    if (!is_random) order_.sort(thief_, {others, end}, scratch_);
  }
  rest_ = {victims_.begin(), end};
}

std::span<const int> victim_picker::next(std::size_t most) noexcept {
  const std::span<const int> taken = rest_.first(std::min(most, rest_.size()));
  rest_ = rest_.subspan(taken.size());
  return taken;
}

std::size_t victim_picker::random_below(std::size_t limit) noexcept {
  random_ = (random_ * 1'664'525U) + 1'013'904'223U;  // A linear congruential step.
  return (random_ >> 16U) % limit;
}

}  // namespace weft::detail
