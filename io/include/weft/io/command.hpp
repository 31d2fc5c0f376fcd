#pragma once

#include <chrono>
#include <concepts>
#include <filesystem>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include <weft/coro/duration.hpp>

namespace weft::detail {

struct command_access;

struct command_settings {
  /// The first is the program.
  std::vector<std::string> arguments;
  bool inherits_environment = true;
  /// A name without a value is removed.
  std::map<std::string, std::optional<std::string>, std::less<>> variables;
  std::optional<std::string> directory;
  bool has_own_group = false;
  any_duration grace_period = std::chrono::seconds(10);
};

}  // namespace weft::detail

namespace weft::io {

/// A program with its arguments and surroundings, for `process` to start any number of times. No
/// shell sees it: each argument reaches the program as it is.
///
/// Text that holds a NUL throws `std::invalid_argument`. It is no aggregate, so a temporary one is
/// safe in a statement with `co_await` on g++ 12.
class command {
 public:
  /// As in `{"git", "log", revision}`. A `program` without a slash is looked up in the child's
  /// PATH.
  template <class... Arguments>
    requires(std::constructible_from<std::string, Arguments> && ...)
  // NOLINTNEXTLINE(google-explicit-constructor): a braced list is a command.
  command(std::string program, Arguments&&... arguments) {
    set_program(std::move(program));
    (add_argument(std::string(std::forward<Arguments>(arguments))), ...);
  }

  command& add_argument(std::string argument);

  template <std::ranges::input_range Range>
    requires std::constructible_from<std::string, std::ranges::range_reference_t<Range>>
  command& add_arguments(Range&& arguments) {
    for (auto&& each : arguments) add_argument(std::string(each));
    return *this;
  }

  /// These change the child's copy of the environment, which is taken as it starts. A name that is
  /// empty or holds '=' throws `std::invalid_argument`.
  command& set_env(std::string name, std::string value);
  command& unset_env(std::string name);
  /// Leaves only the variables that are set after this.
  command& clear_env() noexcept;

  /// The child's working directory. A relative path to the program starts there too.
  command& set_directory(const std::filesystem::path& directory);

  /// Makes the child the leader of a new process group, and sends each signal to that whole group.
  /// A terminal's Ctrl-C no longer reaches it, and it cannot read from the terminal.
  command& set_process_group(bool own) noexcept;

  /// The time from SIGTERM to SIGKILL; 10 s by default. Throws `std::invalid_argument` if it is
  /// negative.
  command& set_grace_period(any_duration period);

 private:
  friend detail::command_access;

  void set_program(std::string program);

  detail::command_settings settings_;
};

}  // namespace weft::io

namespace weft::detail {

struct command_access {
  static const command_settings& settings(const io::command& owner) noexcept {
    return owner.settings_;
  }
};

}  // namespace weft::detail
