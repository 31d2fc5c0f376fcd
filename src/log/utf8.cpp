#include "log/utf8.hpp"

#include <algorithm>
#include <cwchar>
#include <locale>

namespace weft::detail {
namespace {

/// The bytes of the character that `text` starts with; zero if they are not UTF-8.
std::size_t character_size(std::string_view text) {
  if (static_cast<unsigned char>(text.front()) < 0x80) return 1;
  using decoder = std::codecvt<char32_t, char8_t, std::mbstate_t>;
  const std::u8string bytes(text.begin(), text.begin() + std::min<std::size_t>(text.size(), 4));
  std::mbstate_t state{};
  const char8_t* read_end = nullptr;
  char32_t character = 0;
  char32_t* written_end = nullptr;
  std::use_facet<decoder>(std::locale::classic())
      .in(state, bytes.data(), bytes.data() + bytes.size(), read_end, &character, &character + 1,
          written_end);
  const bool surrogate = character >= 0xd800 && character <= 0xdfff;  // libstdc++ 12 decodes them.
  return surrogate ? 0 : static_cast<std::size_t>(read_end - bytes.data());
}

}  // namespace

std::string as_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const std::size_t size = character_size(text);
    valid += size > 0 ? text.substr(0, size) : "\xef\xbf\xbd";
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return valid;
}

}  // namespace weft::detail
