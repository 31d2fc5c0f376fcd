#include "introspection/labels.hpp"

#include <spdlog/fmt/fmt.h>

#include "introspection/function_name.hpp"
#include "log/reporter.hpp"

namespace weft::detail {

const std::string& function_names::of(const std::source_location& site) {
  const auto [known, is_new] = names_.try_emplace(site.function_name());
  if (is_new) known->second = short_function_name(site.function_name());
  return known->second;
}

std::string place_of(const std::source_location& site) {
  return fmt::format("{}:{}", site.file_name(), site.line());
}

std::string job_label(std::string_view name, std::string_view executor, bool is_on_strand) {
  return fmt::format("job{} on {}'{}'", name.empty() ? "" : " '" + printable(name) + "'",
                     is_on_strand ? "a strand of " : "", printable(executor));
}

std::string counted(std::int64_t count, const std::string& text) {
  return count > 1 ? fmt::format("{} x {}", count, text) : text;
}

}  // namespace weft::detail
