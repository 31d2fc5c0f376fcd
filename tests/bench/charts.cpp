#include "charts.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <string_view>
#include <vector>

#include "catalogue.hpp"
#include "svg.hpp"

namespace bench {
namespace {

constexpr double chart_width = 840;
constexpr double chart_margin = 20;
constexpr double heading_height = 84;

/// A logarithmic axis from one power of two to another, on which half is as far from 1 as twice.
class log_axis {
 public:
  /// `start` and `end` are its coordinates. It has room for 1, 2 and all of `values`.
  log_axis(double start, double end, std::span<const double> values) : start_(start), end_(end) {
    for (const double value : values) {
      lowest_ = std::min(lowest_, static_cast<int>(std::floor(std::log2(value))));
      highest_ = std::max(highest_, static_cast<int>(std::ceil(std::log2(value))));
    }
  }

  double operator()(double value) const {
    return std::lerp(start_, end_, (std::log2(value) - lowest_) / (highest_ - lowest_));
  }

  [[nodiscard]] std::vector<double> ticks() const {
    std::vector<double> powers;
    for (int power = lowest_; power <= highest_; ++power) powers.push_back(std::exp2(power));
    return powers;
  }

 private:
  double start_;
  double end_;
  int lowest_ = 0;
  int highest_ = 1;
};

std::string tick_label(double value) {
  return value < 1 ? fmt::format("1/{:g}", 1 / value) : fmt::format("{:g}", value);
}

svg start_chart(double height, std::string_view title, std::string_view key,
                std::string_view setting) {
  svg chart({chart_width, heading_height + height}, title);
  chart.text({chart_margin, 26}, title, "title");
  chart.text({chart_margin, 48}, key, "note");
  chart.text({chart_margin, 65}, setting, "note");
  return chart;
}

struct bar {
  std::string label;
  std::string peer;
  quartiles speed;
};

std::vector<bar> headline_bars(std::span<const sweep> results) {
  std::vector<bar> bars;
  for (const sweep& result : results) {
    const outcome& last = result.outcomes.back();
    const score* const peer = last.best_peer();
    std::string label(headline_of(result.name));
    if (label.empty() || peer == nullptr) continue;
    if (last.workers != usual_workers) label += fmt::format(", pool of {}", last.workers);
    bars.push_back({label, peer->contender, peer->ratio});
  }
  std::ranges::sort(bars, std::greater<>(), [](const bar& each) { return each.speed.median; });
  return bars;
}

void draw_whisker(svg& chart, double left, double right, double y) {
  chart.line({left, y}, {right, y}, "");
  for (const double x : {left, right}) chart.line({x, y - 3}, {x, y + 3}, "");
}

/// Speeds over that of weft with the fewest workers, by the count of workers.
std::vector<point> curve_of(const sweep& result, const std::string& contender) {
  const double base = result.outcomes.front().scores.front().cost.median;
  std::vector<point> curve;
  for (const outcome& step : result.outcomes) {
    if (const score* const own = step.score_of(contender)) {
      curve.push_back({static_cast<double>(step.workers), base / own->cost.median});
    }
  }
  return curve;
}

constexpr point panel_size{400, 240};

void draw_panel(svg& chart, point corner, const sweep& result) {
  const score* const best = result.outcomes.back().best_peer();
  const std::vector<point> ours = curve_of(result, result.outcomes.back().scores.front().contender);
  const std::vector<point> theirs = curve_of(result, best != nullptr ? best->contender : "");
  const point ideal{ours.back().x, ours.back().x / ours.front().x};

  std::vector<double> speeds{ideal.y};
  for (const point& each : ours) speeds.push_back(each.y);
  for (const point& each : theirs) speeds.push_back(each.y);
  const point low{corner.x + 40, corner.y + panel_size.y - 40};
  const point high{corner.x + panel_size.x - 30, corner.y + 50};
  const log_axis across(low.x, high.x, std::span(&ideal.x, 1));
  const log_axis up(low.y, high.y, speeds);
  const auto place = [&](point value) { return point{across(value.x), up(value.y)}; };

  chart.text({corner.x, corner.y + 12}, result.name);
  for (const double tick : up.ticks()) {
    chart.line({low.x, up(tick)}, {high.x, up(tick)}, "grid");
    chart.text({low.x - 8, up(tick)}, tick_label(tick), "note end");
  }
  for (const double tick : across.ticks()) {
    chart.text({across(tick), low.y + 14}, tick_label(tick), "note middle");
  }
  chart.line(place(ours.front()), place(ideal), "ideal");
  const auto plot = [&](std::vector<point> curve, std::string_view name, std::string_view style,
                        double legend_x) {
    std::ranges::transform(curve, curve.begin(), place);
    chart.line(curve, style);
    for (const point& each : curve) chart.dot(each, style);
    chart.dot({legend_x, corner.y + 32}, style);
    chart.text({legend_x + 8, corner.y + 32}, name, "note");
  };
  if (best != nullptr) plot(theirs, best->contender, "peer", low.x + 60);
  plot(ours, "weft", "weft", low.x);
}

}  // namespace

std::string draw_bars(std::span<const sweep> results, const std::string& setting) {
  constexpr double row_height = 22;
  const std::vector<bar> bars = headline_bars(results);
  const double height = row_height * static_cast<double>(bars.size());
  svg chart = start_chart(height + 40, "weft's speed beside the best peer in its benchmark",
                          "The peer's time over weft's, on a log scale: to the right of 1, weft is "
                          "faster. Medians, with quartiles.",
                          setting);
  std::vector<double> ends;
  for (const bar& each : bars) ends.insert(ends.end(), {each.speed.low, each.speed.high});
  const log_axis across(440, chart_width - (2 * chart_margin), ends);
  const double bottom = heading_height + height;
  for (const double tick : across.ticks()) {
    chart.line({across(tick), heading_height}, {across(tick), bottom}, "grid");
    chart.text({across(tick), bottom + 14}, tick_label(tick) + "×", "note middle");
  }
  double y = heading_height + (row_height / 2);
  for (const auto& [label, peer, speed] : bars) {
    chart.text({chart_margin, y}, label);
    chart.text({245, y}, peer, "note");
    chart.text({425, y}, fmt::format("{:.2f}×", speed.median), "end");
    chart.box({across(1), y - 7}, {across(speed.median), y + 7},
              speed.median < 1 ? "peer" : "weft");
    draw_whisker(chart, across(speed.low), across(speed.high), y);
    y += row_height;
  }
  chart.line({across(1), heading_height}, {across(1), bottom}, "");
  return chart.document();
}

std::string draw_curves(std::span<const sweep> results, const std::string& setting) {
  const auto has_curve = [](const sweep& each) { return each.outcomes.size() > 1; };
  const double rows = std::ceil(static_cast<double>(std::ranges::count_if(results, has_curve)) / 2);
  svg chart = start_chart(rows * panel_size.y, "Speed by the number of workers",
                          "Over weft's speed with the fewest workers, on log scales. The dashed "
                          "line is growth in proportion. Medians.",
                          setting);
  int panel = 0;
  for (const sweep& result : results) {
    if (!has_curve(result)) continue;
    const auto [row, column] = std::div(panel++, 2);
    draw_panel(chart,
               {chart_margin + (column * panel_size.x), heading_height + (row * panel_size.y)},
               result);
  }
  return chart.document();
}

}  // namespace bench
