#pragma once

// How the dump writes functions, places, jobs and counts.

#include <cstdint>
#include <map>
#include <source_location>
#include <string>
#include <string_view>

namespace weft::detail {

/// Remembers the short names, since many tasks wait in the same few functions.
class function_names {
 public:
  const std::string& of(const std::source_location& site);
  bool is_library_code(const std::source_location& site) { return of(site).starts_with("weft::"); }

 private:
  std::map<const char*, std::string> names_;
};

std::string place_of(const std::source_location& site);
std::string job_label(std::string_view name, std::string_view executor, bool is_on_strand);
/// "3 x text", or for one just the text.
std::string counted(std::int64_t count, const std::string& text);

}  // namespace weft::detail
