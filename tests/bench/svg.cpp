#include "svg.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace bench {
namespace {

// Blue and orange stay apart for the colour-blind.
constexpr std::string_view style_sheet = R"(<style>
text { font: 13px system-ui, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
polyline { fill: none; stroke: #1f2328 }
.page { fill: #fff; stroke: #d1d9e0 }
.title { font-size: 16px; font-weight: 600 }
.note { font-size: 12px; fill: #59636e }
.middle { text-anchor: middle }
.end { text-anchor: end }
.grid { stroke: #d1d9e0 }
.ideal { stroke: #818b98; stroke-dasharray: 4 4 }
.weft { fill: #4493f8 }
.peer { fill: #e8802e }
polyline.weft { fill: none; stroke: #4493f8; stroke-width: 2 }
polyline.peer { fill: none; stroke: #e8802e; stroke-width: 2 }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc }
  polyline { stroke: #f0f6fc }
  .page { fill: #0d1117; stroke: #3d444d }
  .note { fill: #9198a1 }
  .grid { stroke: #3d444d }
}
</style>
)";

std::string escaped(std::string_view words) {
  std::string safe;
  for (const char letter : words) {
    const bool is_markup = letter == '&' || letter == '<' || letter == '>';
    safe += is_markup ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return safe;
}

}  // namespace

svg::svg(point size, std::string_view title)
    : body_(fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" )"
                        "viewBox=\"0 0 {0} {1}\" role=\"img\">\n<title>{2}</title>\n{3}",
                        size.x, size.y, escaped(title), style_sheet)) {
  box({0.5, 0.5}, {size.x - 0.5, size.y - 0.5}, "page");
}

void svg::line(std::span<const point> points, std::string_view style) {
  std::string list;
  for (const point& each : points) list += fmt::format(" {:.1f},{:.1f}", each.x, each.y);
  body_ += fmt::format("<polyline class=\"{}\" points=\"{}\"/>\n", style, list.substr(1));
}

void svg::line(point from, point to, std::string_view style) { line(std::array{from, to}, style); }

void svg::box(point corner, point opposite, std::string_view style) {
  body_ += fmt::format(
      "<rect class=\"{}\" x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\"/>\n", style,
      std::min(corner.x, opposite.x), std::min(corner.y, opposite.y),
      std::abs(corner.x - opposite.x), std::abs(corner.y - opposite.y));
}

void svg::dot(point centre, std::string_view style) {
  body_ += fmt::format("<circle class=\"{}\" cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"3\"/>\n", style,
                       centre.x, centre.y);
}

void svg::text(point at, std::string_view words, std::string_view style) {
  constexpr double half_letter = 4.5;
  body_ += fmt::format("<text class=\"{}\" x=\"{:.1f}\" y=\"{:.1f}\">{}</text>\n", style, at.x,
                       at.y + half_letter, escaped(words));
}

}  // namespace bench
