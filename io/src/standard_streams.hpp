#pragma once

// More ways to keep descriptors above the standard streams; see <weft/detail/unique_fd.hpp>.

#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include "system.hpp"

namespace weft::detail {

/// `above_standard_streams` for both `ends`, which it closes if it throws.
std::pair<unique_fd, unique_fd> above_standard_streams(std::array<int, 2> ends,
                                                       std::string_view call);

/// For a call that cannot be undone, such as `accept`. If its descriptor may have to move, this
/// reserves a number beforehand, so that a shortage comes before the call.
class spare_number {
 public:
  spare_number() noexcept;

  /// Negative if the call must not be made.
  [[nodiscard]] int error() const noexcept;
  /// `above_standard_streams`, with the reserved number.
  int place(int result) noexcept;

 private:
  std::optional<unique_fd> reserved_;
};

}  // namespace weft::detail
