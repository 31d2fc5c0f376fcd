#include "introspection/function_name.hpp"

#include <algorithm>
#include <cstddef>

namespace weft::detail {
namespace {

constexpr std::string_view opening = "(<{";
constexpr std::string_view closing = ")>}";

/// The length of the bracketed group that `text` starts with. Only its own kind of bracket counts,
/// since a parameter list may hold `operator<`.
std::size_t group_length(std::string_view text) {
  const char close = closing[opening.find(text.front())];
  int nesting = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == text.front()) ++nesting;
    if (text[i] == close && --nesting == 0) return i + 1;
  }
  return text.size();
}

/// The length of the `operator()` or `operator<<` that `text` starts with, or zero.
std::size_t operator_length(std::string_view text) {
  constexpr std::string_view keyword = "operator";
  if (!text.starts_with(keyword) || text.size() == keyword.size()) return 0;
  constexpr std::string_view starts_symbol = " !\"%&(*+,-/<=>[^|~";  // All else continues a name.
  if (starts_symbol.find(text[keyword.size()]) == std::string_view::npos) return 0;
  return std::min(text.find('(', keyword.size() + 1), text.size());
}

bool starts_lambda(std::string_view text) {
  return text.starts_with("<lambda(") || text.starts_with("(anonymous class)") ||
         text.starts_with("(lambda");
}

}  // namespace

std::string short_function_name(std::string_view signature) {
  std::string name;
  std::string_view rest = signature;
  while (!rest.empty() && rest.front() != '[') {  // The values of template parameters follow.
    const bool starts_part = name.empty() || name.ends_with("::");
    std::size_t used = starts_part ? operator_length(rest) : 0;
    if (used > 0) {
      name += rest.substr(0, used);
    } else if (starts_part && starts_lambda(rest)) {
      return name + "(lambda)";
    } else if (opening.find(rest.front()) != std::string_view::npos) {
      used = group_length(rest);
      // Qualifiers may follow a parameter list.
      if (rest.front() == '(') used = std::min(rest.find_first_of(":[", used), rest.size());
    } else if (rest.starts_with("::")) {
      if (!starts_part) name += "::";
      used = 2;
    } else {
      name += rest.front();
      if (rest.front() == ' ') name.clear();  // That was the return type.
      used = 1;
    }
    rest.remove_prefix(used);
  }
  return name;
}

}  // namespace weft::detail
