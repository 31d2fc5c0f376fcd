#pragma once

// src/prometheus: the optional part `weft::prometheus`, which turns `stats()` into the metrics of
// prometheus-cpp.

#include <set>
#include <string>
#include <string_view>

namespace weft::detail {

/// Turns names into label values. Prometheus drops a whole scrape over one value that is not UTF-8,
/// and keeps only one of two series with equal labels.
class label_values {
 public:
  /// Valid UTF-8, and unlike every value that it gave before.
  std::string make(std::string_view name);

 private:
  std::set<std::string> given_;
};

}  // namespace weft::detail
