#include "sweep.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <thread>

#include "catalogue.hpp"

namespace bench {
namespace {

quartiles quartiles_of(const std::vector<double>& samples) {
  return {percentile(samples, 0.25), percentile(samples, 0.5), percentile(samples, 0.75)};
}

std::vector<score> take_turns(const std::vector<contender>& contenders, int rounds) {
  const std::size_t count = contenders.size();
  std::vector<std::vector<double>> costs(count);
  for (int round = 0; round <= rounds; ++round) {
    for (std::size_t turn = 0; turn < count; ++turn) {
      const std::size_t i = (turn + static_cast<std::size_t>(round)) % count;
      // The last contender's idle threads may still be spinning.
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      const double cost = contenders[i].run();
      if (round > 0) costs[i].push_back(cost);
    }
  }
  std::vector<score> scores;
  for (std::size_t i = 0; i < count; ++i) {
    std::vector<double> ratios(costs[i].size());
    std::ranges::transform(costs[i], costs[0], ratios.begin(), std::divides<>());
    scores.push_back({contenders[i].name, quartiles_of(costs[i]), quartiles_of(ratios)});
  }
  return scores;
}

comparison make_comparison(const std::string& name) {
  const suite all = all_comparisons();
  const auto found = std::ranges::find(all, name, &comparison::name);
  if (found == all.end()) throw std::logic_error("the name '" + name + "' depends on the workers");
  return *found;
}

/// Such as "weft, 10x the size" and "weft, 64 workers". They are slow, and no part of a curve.
bool measures_growth(const contender& each) {
  return ::fnmatch("weft, [0-9]*", each.name.c_str(), 0) == 0;
}

}  // namespace

const score* outcome::best_peer() const {
  const score* best = nullptr;
  for (const score& each : std::span(scores).subspan(1)) {
    if (each.contender.starts_with("weft")) continue;
    if (best == nullptr || each.ratio.median < best->ratio.median) best = &each;
  }
  return best;
}

const score* outcome::score_of(const std::string& contender) const {
  const auto found = std::ranges::find(scores, contender, &score::contender);
  return found != scores.end() ? &*found : nullptr;
}

std::vector<int> doubling_up_to(int cpus) {
  std::vector<int> counts;
  for (int count = 1; count < cpus; count *= 2) counts.push_back(count);
  counts.push_back(cpus);
  return counts;
}

sweep run_sweep(const std::string& name, std::span<const int> counts, int rounds) {
  sweep result{.name = name, .unit = {}, .outcomes = {}};
  for (const int count : is_swept(name) ? counts : std::span(&usual_workers, 1)) {
    workers = count;
    comparison rows = make_comparison(name);
    if (count != usual_workers) std::erase_if(rows.contenders, measures_growth);
    result.unit = rows.unit;
    result.outcomes.push_back({count, take_turns(rows.contenders, rounds)});
  }
  return result;
}

}  // namespace bench
