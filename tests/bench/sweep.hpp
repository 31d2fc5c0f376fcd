#pragma once

#include <span>
#include <string>
#include <vector>

#include "harness.hpp"

namespace bench {

struct quartiles {
  double low;
  double median;
  double high;
};

struct score {
  std::string contender;
  quartiles cost;
  /// Its cost over the first contender's, round by round. For a peer, that is weft's speed.
  quartiles ratio;
};

/// A comparison at one count of workers.
struct outcome {
  int workers;
  std::vector<score> scores;

  /// The peer that weft does worst against, or null.
  [[nodiscard]] const score* best_peer() const;
  [[nodiscard]] const score* score_of(const std::string& contender) const;
};

/// A comparison at each count of workers, fewest first.
struct sweep {
  std::string name;
  std::string unit;
  std::vector<outcome> outcomes;
};

/// 1, 2, 4 and so on, and `cpus` itself.
std::vector<int> doubling_up_to(int cpus);

/// Runs the comparison called `name` at each of `counts`, or once if it is not swept. Its
/// contenders take turns, `rounds` times after one round of warm-up.
sweep run_sweep(const std::string& name, std::span<const int> counts, int rounds);

}  // namespace bench
