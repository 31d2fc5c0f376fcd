#include "scenario.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <iterator>
#include <span>
#include <sstream>
#include <system_error>
#include <utility>

namespace weft::testing::jdk {
namespace {

using words = std::vector<std::string>;

/// A carriage return counts as a space, so CRLF files read the same.
words split(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

/// `#` stands for a number that fits an `int`, and `a|b` for either word.
bool fits(const std::string& word, std::string pattern) {
  if (pattern == "#") {
    return word.size() <= 9 && word.find_first_not_of("0123456789") == std::string::npos;
  }
  std::ranges::replace(pattern, '|', ' ');
  return std::ranges::count(split(pattern), word) > 0;
}

/// The words that a line begins with, and a group that may follow any number of times.
struct shape {
  const char* head;
  const char* repeated = "";

  [[nodiscard]] bool matches(const line& candidate) const {
    words patterns = split(head);
    const words group = split(repeated);
    while (!group.empty() && patterns.size() < candidate.words.size()) {
      patterns.insert(patterns.end(), group.begin(), group.end());
    }
    return std::ranges::equal(candidate.words, patterns, fits);
  }
};

constexpr shape title_shape{"scenario #"};
constexpr shape config_shape{
    "config # # array|linked|unbounded|synchronous|priority # "
    "abort|caller_runs|discard|discard_oldest purge|keep"};
constexpr shape state_shape{"state # # # # # # 0|1 0|1 running", "#"};
constexpr shape futures_shape{"futures", "# value|error|cancelled|dropped"};
constexpr shape end_shape{"end"};
constexpr std::array step_shapes{
    shape{"execute|submit # # -> accepted|rejected|caller_ran|discarded"},
    shape{"execute|submit # # -> displaced #"},
    shape{"release # return|throw -> ok"},
    shape{"cancel # 0|1 -> 0|1"},
    shape{"set_core|set_max # -> ok|invalid"},
    shape{"prestart|prestart_all -> #"},
    shape{"shutdown -> ok"},
    shape{"shutdown_now -> returned", "#"}};

class reader {
 public:
  reader(std::istream& input, std::string name) : input_(input), name_(std::move(name)) {
    advance();
  }

  [[nodiscard]] bool at_end() const { return next_.words.empty(); }

  scenario read_scenario() {
    take("a scenario line", {&title_shape, 1});
    scenario read;
    read.config = take("a config line", {&config_shape, 1});
    while (at_end() || next_.words.front() != "futures") read.steps.push_back(read_step());
    read.futures = take("a futures line", {&futures_shape, 1});
    take("an end line", {&end_shape, 1});
    return read;
  }

 private:
  step read_step() {
    const line whole = take("a step", step_shapes);
    const auto arrow = std::ranges::find(whole.words, "->");
    step read;
    read.action = {whole.place, words(whole.words.begin(), arrow)};
    read.outcome = {whole.place, words(arrow + 1, whole.words.end())};
    read.state = take("a state line", {&state_shape, 1});
    return read;
  }

  line take(const std::string& kind, std::span<const shape> shapes) {
    if (std::ranges::none_of(shapes, [&](const shape& each) { return each.matches(next_); })) {
      const std::string found = at_end() ? "the end of the file" : "'" + next_.text() + "'";
      throw scenario_error(next_.place, "expected " + kind + ", but found " + found);
    }
    line taken = std::move(next_);
    advance();
    return taken;
  }

  /// To the next line that is not blank.
  void advance() {
    do {
      std::string text;
      std::getline(input_, text);
      next_ = {name_ + ":" + std::to_string(++number_), split(text)};
      if (input_.bad()) throw scenario_error(next_.place, "cannot read this line");
    } while (at_end() && input_.good());
  }

  std::istream& input_;
  std::string name_;
  int number_ = 0;
  line next_;
};

}  // namespace

std::string line::text() const {
  std::string joined;
  for (const std::string& word : words) joined += (joined.empty() ? "" : " ") + word;
  return joined;
}

std::vector<scenario> read_scenarios(std::istream& input, const std::string& name) {
  reader lines(input, name);
  std::vector<scenario> scenarios;
  do {
    scenarios.push_back(lines.read_scenario());
  } while (!lines.at_end());
  return scenarios;
}

std::vector<scenario> read_scenario_file(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw scenario_error(path, "cannot open: " + std::generic_category().message(errno));
  return read_scenarios(file, path);
}

}  // namespace weft::testing::jdk
