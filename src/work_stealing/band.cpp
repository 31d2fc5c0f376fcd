#include "work_stealing/band.hpp"

#include <weft/detail/job_state.hpp>

namespace weft::detail {

band band_of(const job_state* job) noexcept {
  const int priority = job != nullptr ? job->priority() : 0;
  if (priority == 0) return normal_band;
  return priority > 0 ? high_band : low_band;
}

band highest_of(band_set bands) noexcept {
  if (bands[high_band]) return high_band;
  return bands[normal_band] ? normal_band : low_band;
}

void band_picker::end_slice(band_set waiting) noexcept {
  overdue_.reset();
  for (const band each : all_bands) {
    int& waited = slices_waited_[each];
    if (!waiting[each] || each == highest_of(waiting)) {
      waited = 0;
    } else if (waited++ >= most_slices_waited && !overdue_.has_value()) {
      waited = 0;
      overdue_ = each;
    }
  }
}

band band_picker::pick(band_set waiting) noexcept {
  if (overdue_.has_value() && !waiting[*overdue_]) overdue_.reset();
  return overdue_.value_or(highest_of(waiting));
}

}  // namespace weft::detail
