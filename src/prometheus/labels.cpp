#include "prometheus/labels.hpp"

#include "log/utf8.hpp"

namespace weft::detail {

std::string label_values::make(std::string_view name) {
  const std::string text = as_utf8(name);
  std::string value = text;
  for (int number = 2; !given_.insert(value).second; ++number) {
    value = text + '#' + std::to_string(number);
  }
  return value;
}

}  // namespace weft::detail
