#include "tracing/site_table.hpp"

#include <new>
#include <string>

#include "introspection/function_name.hpp"

namespace weft::detail {

const trace_site* site_table::find(const std::source_location& where) noexcept {
  const std::pair key(where.function_name(), where.line());
  if (const auto known = sites_.find(key); known != sites_.end()) return &known->second;
  try {
    trace_site site{.function = short_function_name(where.function_name()),
                    .place = where.file_name() + (':' + std::to_string(where.line()))};
    site.is_library = is_library_function(site.function);
    return &sites_.emplace(key, std::move(site)).first->second;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

}  // namespace weft::detail
