#include "tracing/site_table.hpp"

#include <new>

#include "introspection/labels.hpp"

namespace weft::detail {

const trace_site* site_table::find(const std::source_location& where) noexcept {
  const std::pair key(where.function_name(), where.line());
  if (const auto known = sites_.find(key); known != sites_.end()) return &known->second;
  try {
    function_names names;
    trace_site site{.function = names.of(where),
                    .place = place_of(where),
                    .is_library = names.is_library_code(where)};
    return &sites_.emplace(key, std::move(site)).first->second;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

}  // namespace weft::detail
