#pragma once

#include <cstdint>
#include <map>
#include <source_location>
#include <utility>

#include "tracing/trace_event.hpp"

namespace weft::detail {

/// The sites that one thread has met. None ever changes or goes, so others may read them.
class site_table {
 public:
  /// Null if there is no memory.
  const trace_site* find(const std::source_location& where) noexcept;

 private:
  std::map<std::pair<const char*, std::uint_least32_t>, trace_site> sites_;
};

}  // namespace weft::detail
