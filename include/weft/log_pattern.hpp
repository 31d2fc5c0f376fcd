#pragma once

// Not part of <weft/weft.hpp>: a program that includes this links spdlog itself.

#include <spdlog/formatter.h>

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <weft/coro/task_local.hpp>

namespace weft {

namespace detail {

struct log_flag {
  char letter;
  std::function<std::string()> text;
};

std::unique_ptr<spdlog::formatter> make_log_pattern(std::string pattern,
                                                    const std::vector<log_flag>& flags);

inline void add_log_flags(std::vector<log_flag>& /*flags*/) noexcept {}

template <class T, class... More>
void add_log_flags(std::vector<log_flag>& flags, char letter, const task_local<T>& variable,
                   const More&... more) {
  const auto text = [&variable] {
    const T* const value = variable.get();
    return value != nullptr ? spdlog::fmt_lib::format("{}", *value) : "-";
  };
  flags.push_back({.letter = letter, .text = text});
  add_log_flags(flags, more...);
}

}  // namespace detail

/// spdlog's formatter for `pattern`, in which `%` and `flag` stand for the value of `variable` in
/// the task that logs, or for `-`. Further pairs of a flag and a variable may follow:
///
///     spdlog::set_formatter(weft::log_pattern("[%T] [%*] %v", '*', request_id));
///
/// The variables are borrowed. Control characters in a value are escaped. An asynchronous logger
/// formats on a thread of its own, where no value is set.
template <class T, class... More>
  requires(sizeof...(More) % 2 == 0)
std::unique_ptr<spdlog::formatter> log_pattern(std::string pattern, char flag,
                                               const task_local<T>& variable, const More&... more) {
  std::vector<detail::log_flag> flags;
  detail::add_log_flags(flags, flag, variable, more...);
  return detail::make_log_pattern(std::move(pattern), flags);
}

}  // namespace weft
