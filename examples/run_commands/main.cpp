// Runs the lines of standard input as shell commands, several at a time, all from one thread.

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <tuple>

#include <weft/io.hpp>

#include "command_lines.hpp"
#include "console.hpp"

namespace run_commands {
namespace {

using seconds = std::chrono::duration<double>;

constexpr const char* description =
    R"(Runs each line of standard input with `sh -c`, several at a time. A command gets no input
and cannot use the terminal. Its output is printed in one piece when it has ended. One that passes a
limit is ended, with its process group, and its output is dropped. A terminal shows a progress line.

The exit status is 0 if every command succeeded, 1 if one did not, and 2 for bad options or input.
Ctrl-C or SIGTERM ends the running commands, and then this program.
)";

struct options {
  int jobs = weft::available_cpus();
  double timeout = std::numeric_limits<double>::infinity();
  double grace_period = 2;
  std::int64_t max_output = std::int64_t{64} << 20U;
};

void add_options(CLI::App& app, options& given) {
  const auto add = [&](const char* flags, auto& value, const char* unit, const char* help) {
    const auto check = [](const std::string& text) {
      return std::strtod(text.c_str(), nullptr) > 0 ? "" : text + " is not a number above zero";
    };
    app.add_option(flags, value, help)->check(check)->type_name(unit)->capture_default_str();
  };
  app.get_formatter()->column_width(36);
  add("-P,--jobs", given.jobs, "N", "Commands to run at a time");
  add("-t,--timeout", given.timeout, "SECONDS", "The time limit of each");
  add("--grace-period", given.grace_period, "SECONDS", "From SIGTERM to SIGKILL");
  add("--max-output", given.max_output, "BYTES", "The limit on each output of a command");
}

weft::task<> run_one(const command_line& line, const options& given, console& screen) {
  weft::io::command shell("sh", "-c", "--", line.text);
  shell.set_process_group(true).set_grace_period(seconds(given.grace_period));
  co_await screen.show_start();

  weft::io::process_result result;
  std::string failure;
  try {
    result = co_await weft::with_timeout(
        weft::io::process::run(shell, {.max_output = given.max_output}), seconds(given.timeout));
    if (!result.status.success()) failure = result.status.to_string();
  } catch (const weft::timeout_error&) {
    failure = fmt::format("timed out after {} s", given.timeout);
  } catch (const std::system_error& error) {
    failure = error.what();
  }
  co_await screen.show_end(line, result, failure);
}

weft::task<> run_all(const options& given, console& screen) {
  weft::io::file input = weft::io::standard_input();
  std::string problem;
  co_await weft::for_each(read_commands(input, problem), given.jobs,
                          [&](const command_line& line) { return run_one(line, given, screen); });
  if (!problem.empty()) throw std::runtime_error(problem);
}

/// The commands are in groups of their own, so what a terminal sends reaches only this process.
weft::io::signal_set signals_that_end_us() {
  const bool is_under_nohup = std::signal(SIGHUP, SIG_IGN) == SIG_IGN;
  if (is_under_nohup) return {SIGINT, SIGQUIT, SIGTERM};
  return {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
}

/// Returns the signal that came first, if any.
weft::task<std::optional<int>> run_until_signal(const options& given, console& screen) {
  weft::io::signal_set signals = signals_that_end_us();
  const auto ended =
      co_await weft::as_result(weft::when_any(run_all(given, screen), signals.wait()));
  co_await screen.erase_progress();
  co_return std::get<1>(ended.value());
}

}  // namespace
}  // namespace run_commands

int main(int argc, char** argv) try {
  run_commands::options given;
  CLI::App app(run_commands::description, "run_commands");
  run_commands::add_options(app, given);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  std::signal(SIGCHLD, SIG_DFL);  // Whoever started us may have had it ignored.
  run_commands::console screen;
  if (const std::optional<int> signal = weft::sync_wait(run_until_signal(given, screen))) {
    // Die of it, or a shell's loop would go on after Ctrl-C.
    std::signal(*signal, SIG_DFL);
    std::raise(*signal);
    return 128 + *signal;
  }
  return screen.has_failures() ? 1 : 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "run_commands: {}\n", error.what());
  return 2;
}
