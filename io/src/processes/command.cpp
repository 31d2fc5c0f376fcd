#include <stdexcept>
#include <utility>

#include <weft/coro/detail/checks.hpp>
#include <weft/io/command.hpp>

#include "system.hpp"

namespace weft::detail {
namespace {

void require_variable_name(const std::string& name) {
  require_no_nul(name, "the name of an environment variable");
  if (name.empty() || name.find('=') != std::string::npos) {
    throw std::invalid_argument("weft: \"" + name +
                                "\" cannot name an environment variable: it is empty or holds '='");
  }
}

}  // namespace
}  // namespace weft::detail

namespace weft::io {

void command::set_program(std::string program) {
  detail::require_no_nul(program, "a program's name");
  if (program.empty()) throw std::invalid_argument("weft: a program's name must not be empty");
  settings_.arguments.push_back(std::move(program));
}

command& command::add_argument(std::string argument) {
  detail::require_no_nul(argument, "a program's argument");
  settings_.arguments.push_back(std::move(argument));
  return *this;
}

command& command::set_env(std::string name, std::string value) {
  detail::require_variable_name(name);
  detail::require_no_nul(value, "the value of " + name);
  settings_.variables.insert_or_assign(std::move(name), std::move(value));
  return *this;
}

command& command::unset_env(std::string name) {
  detail::require_variable_name(name);
  settings_.variables.insert_or_assign(std::move(name), std::nullopt);
  return *this;
}

command& command::clear_env() noexcept {
  settings_.inherits_environment = false;
  settings_.variables.clear();
  return *this;
}

command& command::set_directory(const std::filesystem::path& directory) {
  detail::require_no_nul(directory.native(), "a path");
  if (directory.empty()) throw std::invalid_argument("weft: a directory's path must not be empty");
  settings_.directory = directory.native();
  return *this;
}

command& command::set_process_group(bool own) noexcept {
  settings_.has_own_group = own;
  return *this;
}

command& command::set_grace_period(any_duration period) {
  detail::not_negative(period.get().count(), "the grace period");
  settings_.grace_period = period;
  return *this;
}

}  // namespace weft::io
