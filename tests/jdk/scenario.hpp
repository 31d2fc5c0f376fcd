#pragma once

#include <cstddef>
#include <istream>
#include <stdexcept>
#include <string>
#include <vector>

namespace weft::testing::jdk {

/// One line of a scenario file. README.md gives the format.
struct line {
  /// As `file:number`.
  std::string place;
  std::vector<std::string> words;

  [[nodiscard]] int number_at(std::size_t index) const { return std::stoi(words.at(index)); }
  /// The words, one space apart.
  [[nodiscard]] std::string text() const;
};

struct step {
  /// The words before the arrow, and those after it.
  line action;
  line outcome;
  line state;
};

struct scenario {
  line config;
  std::vector<step> steps;
  line futures;

  /// A weft pool always frees the slot of a cancelled job, so it can replay no other kind.
  [[nodiscard]] bool purges_on_cancel() const { return config.words.back() == "purge"; }
};

/// A file that cannot be read, or a line that the pool does not match. It begins with the place.
class scenario_error : public std::runtime_error {
 public:
  scenario_error(const std::string& place, const std::string& what)
      : std::runtime_error(place + ": " + what) {}
};

/// These throw `scenario_error`.
std::vector<scenario> read_scenarios(std::istream& input, const std::string& name);
std::vector<scenario> read_scenario_file(const std::string& path);

}  // namespace weft::testing::jdk
