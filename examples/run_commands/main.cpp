// Runs the lines of standard input as shell commands, several at a time, all from one thread.

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <limits>
#include <string>
#include <system_error>

#include <weft/io.hpp>

#include "../batch/console.hpp"
#include "../batch/lines.hpp"
#include "../batch/options.hpp"
#include "../batch/run.hpp"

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
  app.get_formatter()->column_width(36);
  batch::add_positive_option(app, "-P,--jobs", given.jobs, "N", "Commands to run at a time");
  batch::add_positive_option(app, "-t,--timeout", given.timeout, "SECONDS",
                             "The time limit of each");
  batch::add_positive_option(app, "--grace-period", given.grace_period, "SECONDS",
                             "From SIGTERM to SIGKILL");
  batch::add_positive_option(app, "--max-output", given.max_output, "BYTES",
                             "The limit on each output of a command");
}

weft::task<> run_one(const batch::line& line, const options& given, batch::console& screen) {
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
  if (!failure.empty()) {
    // Quoted and escaped, so that a terminal takes none of it for a control sequence.
    result.error +=
        fmt::format("run_commands: line {}: {:?}: {}\n", line.number, line.text, failure);
  }
  co_await screen.show_end(!failure.empty(), result.output, result.error);
}

weft::task<> run_all(const options& given, batch::console& screen) {
  weft::io::file input = weft::io::standard_input();
  const batch::line_handler run = [&](const batch::line& line) {
    return run_one(line, given, screen);
  };
  co_await batch::for_each_line(input, given.jobs, run);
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
  batch::console screen(/*reads_standard_input=*/true);
  return batch::run(run_commands::run_all(given, screen), screen);
} catch (const std::exception& error) {
  fmt::print(stderr, "run_commands: {}\n", error.what());
  return 2;
}
