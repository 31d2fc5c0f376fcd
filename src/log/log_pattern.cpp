#include <spdlog/pattern_formatter.h>

#include <algorithm>
#include <cstddef>
#include <ctime>
#include <utility>

#include <weft/log_pattern.hpp>

#include "log/reporter.hpp"

namespace weft::detail {
namespace {

class flag_formatter final : public spdlog::custom_flag_formatter {
 public:
  explicit flag_formatter(std::function<std::string()> text) : text_(std::move(text)) {}

  void format(const spdlog::details::log_msg& /*message*/, const std::tm& /*time*/,
              spdlog::memory_buf_t& line) override {
    const std::string text = padded(printable(text_()));
    line.append(text.data(), text.data() + text.size());
  }

  [[nodiscard]] std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<flag_formatter>(text_);
  }

 private:
  /// spdlog parses a width, as in `%-8*`, but leaves it to a custom flag to apply it.
  [[nodiscard]] std::string padded(std::string text) const {
    using side = spdlog::details::padding_info::pad_side;
    if (padinfo_.truncate_) text.resize(std::min(text.size(), padinfo_.width_));
    const std::size_t gap = padinfo_.width_ - std::min(text.size(), padinfo_.width_);
    std::size_t before = gap / 2;
    if (padinfo_.side_ != side::center) before = padinfo_.side_ == side::left ? gap : 0;
    return std::string(before, ' ') + text + std::string(gap - before, ' ');
  }

  std::function<std::string()> text_;
};

}  // namespace

std::unique_ptr<spdlog::formatter> make_log_pattern(std::string pattern,
                                                    const std::vector<log_flag>& flags) {
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  for (const log_flag& each : flags) formatter->add_flag<flag_formatter>(each.letter, each.text);
  formatter->set_pattern(std::move(pattern));
  return formatter;
}

}  // namespace weft::detail
