#pragma once

#include <span>
#include <string>
#include <string_view>

namespace bench {

struct point {
  double x;
  double y;
};

/// A picture on a background of its own, light or dark as the viewer prefers, so that it can be
/// read on any page. Each `style` is a list of the classes in svg.cpp.
class svg {
 public:
  svg(point size, std::string_view title);

  void line(std::span<const point> points, std::string_view style);
  void line(point from, point to, std::string_view style);
  void box(point corner, point opposite, std::string_view style);
  void dot(point centre, std::string_view style);
  /// The text is centred on `at.y`.
  void text(point at, std::string_view words, std::string_view style = "");

  [[nodiscard]] std::string document() const { return body_ + "</svg>\n"; }

 private:
  std::string body_;
};

}  // namespace bench
