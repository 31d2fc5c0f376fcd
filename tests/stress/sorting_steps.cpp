// A step that sorts and scans, and may be cut short anywhere.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include <weft/coro/parallel_scan.hpp>
#include <weft/coro/parallel_sort.hpp>

#include "stress/branch.hpp"
#include "stress/checks.hpp"

namespace weft::stress {
namespace {

/// Keys that own memory, so that losing one or freeing it twice shows.
using boxed_keys = std::vector<std::unique_ptr<int>>;

int unbox_key(const std::unique_ptr<int>& box) { return *box; }

task<> sort_then_scan(boxed_keys& keys, int sum) {
  const stays_home guard;
  co_await parallel_sort(keys, std::less(), unbox_key);
  check(std::ranges::is_sorted(keys, {}, unbox_key), "parallel_sort sorts");

  std::vector<int> totals(keys.size());
  const int total = co_await parallel_scan(keys, totals, 0, std::plus(), unbox_key);
  check(total == sum, "parallel_scan returns the total");
  int before = 0;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    check(totals[i] == before, "parallel_scan takes each element once");
    before += *keys[i];
  }
}

/// Checks as it dies, so also when a cancellation from above ends the step.
struct kept_keys {
  kept_keys() = default;
  kept_keys(const kept_keys&) = delete;
  kept_keys& operator=(const kept_keys&) = delete;
  ~kept_keys() {
    check(std::ranges::count(keys, std::unique_ptr<int>()) == 0, "parallel_sort loses no element");
  }

  boxed_keys keys;
};

}  // namespace

task<> sort_and_scan(branch self) {
  const stays_home guard;
  const int distinct = 1 << self.rng.below(10);
  kept_keys kept;
  int sum = 0;
  for (std::size_t left = self.rng.size_up_to(600); left > 0; --left) {
    sum += *kept.keys.emplace_back(std::make_unique<int>(self.rng.below(distinct)));
  }
  co_await maybe_cut_short(self.shared, self.rng.split(), sort_then_scan(kept.keys, sum));
}

}  // namespace weft::stress
