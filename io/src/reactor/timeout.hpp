#pragma once

#include <linux/time_types.h>

#include <chrono>

namespace weft::detail {

inline __kernel_timespec to_timespec(std::chrono::nanoseconds timeout) noexcept {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(timeout);
  return {.tv_sec = seconds.count(), .tv_nsec = (timeout - seconds).count()};
}

}  // namespace weft::detail
