#pragma once

#include <string>
#include <string_view>

namespace weft::detail {

/// The qualified name in a `source_location::function_name()`, the same with g++ and clang: no
/// return type, parameters, template arguments or anonymous namespaces. A lambda in `app::run` is
/// `app::run::(lambda)`.
std::string short_function_name(std::string_view signature);

}  // namespace weft::detail
