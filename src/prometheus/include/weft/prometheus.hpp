#pragma once

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include <vector>

namespace weft {

/// The `stats()` of every `work_stealing_pool` and `thread_pool` in the process, for
/// prometheus-cpp. Link `weft::prometheus`, and give one to an `Exposer` or serialize what it
/// collects.
///
/// It refers to no pool: each scrape reads those that are alive, so they may come and go at any
/// time. A pool's name is its `executor` label, with U+FFFD for each byte that is not UTF-8. Of
/// pools that share a name, the younger ones get `#2`, `#3` and so on after it.
class prometheus_collector final : public ::prometheus::Collectable {
 public:
  /// Any thread may call it. The histograms cover the pools that have `record_timings`.
  [[nodiscard]] std::vector<::prometheus::MetricFamily> Collect() const override;
};

}  // namespace weft
