#pragma once

#include <chrono>
#include <cstdint>
#include <span>

namespace bench::with_asio {

// Each gives the number of handlers that ran as they should.

std::int64_t execute(std::int64_t count);
std::int64_t execute_on_strands(std::int64_t count, std::int64_t strand_count);
std::int64_t arm_and_cancel(std::span<const std::chrono::microseconds> delays);

}  // namespace bench::with_asio
