#pragma once

#include <cstdint>
#include <string_view>

namespace weft::detail {

// These give `value` back, or throw `std::invalid_argument` naming `what`.
std::int64_t not_negative(std::int64_t value, std::string_view what);
std::int64_t above_zero(std::int64_t value, std::string_view what);

/// Prints `message` and aborts: for misuse where nothing can be thrown.
[[noreturn]] void die(std::string_view message) noexcept;

}  // namespace weft::detail
