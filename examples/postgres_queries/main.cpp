// Runs a statement on PostgreSQL once for each value, several at a time, all from one thread.

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <weft/io.hpp>

#include "connection_pool.hpp"

namespace postgres_queries {
namespace {

constexpr const char* description =
    R"(Runs a statement on PostgreSQL: once, or once for each --value, which is its $1. Each run prints
its rows as it ends, after its value. Fields are quoted and separated by tabs.

  postgres_queries 'host=db dbname=shop' 'SELECT name FROM item WHERE id = $1' -v 7 -v 12

The exit status is 0 if every run succeeded, 1 if one did not, and 2 for bad options.
Ctrl-C or SIGTERM cancels the running statements on the server, and then ends this program.
)";

struct options {
  postgres::connection_options connection;
  std::string sql;
  std::vector<std::string> values;
  int connections = 4;
  double timeout = 30;
};

void add_options(CLI::App& app, options& given) {
  // libpq would take anything else to mean its default server.
  const auto is_target = [](const std::string& text) {
    const bool is_uri = text.starts_with("postgresql://") || text.starts_with("postgres://");
    return is_uri || text.find('=') != std::string::npos
               ? ""
               : "give a connection string, as in 'host=db dbname=shop' or postgresql://db/shop";
  };
  const auto is_positive = [](const std::string& text) {
    return std::strtod(text.c_str(), nullptr) > 0 ? "" : "give a number above zero";
  };
  app.get_formatter()->column_width(36);
  app.add_option("target", given.connection.target, "A connection string of libpq")
      ->required()
      ->check(is_target);
  app.add_option("statement", given.sql, "One SQL statement")->required();
  // With extra arguments allowed, CLI11 would split a value such as "[1,2]".
  app.add_option("-v,--value", given.values, "The $1 of one run")->allow_extra_args(false);
  app.add_option("-c,--connections", given.connections, "Runs at a time")
      ->check(CLI::Range(1, 1000).description(""))
      ->capture_default_str();
  app.add_option("-t,--timeout", given.timeout, "The time limit of each")
      ->check(is_positive)
      ->type_name("SECONDS")
      ->capture_default_str();
}

/// Fields are escaped, so that none passes for a separator, for NULL or for a control sequence.
std::string format_rows(const postgres::result& result, const std::string& prefix) {
  if (result.columns() == 0) return fmt::format("{}{}\n", prefix, result.command_tag());
  std::string text;
  for (int row = 0; row < result.rows(); ++row) {
    text += prefix;
    for (int column = 0; column < result.columns(); ++column) {
      const auto field = result.at(row, column);
      text += field ? fmt::format("{:?}\t", *field) : "NULL\t";
    }
    text.back() = '\n';
  }
  return text;
}

class runner {
 public:
  explicit runner(const options& given)
      : given_(given), pool_(given.connection, given.connections) {}

  /// True if all succeeded.
  weft::task<bool> run_all() {
    std::vector<std::vector<postgres::parameter>> runs(given_.values.size());
    for (std::size_t i = 0; i < runs.size(); ++i) runs[i] = {given_.values[i]};
    if (runs.empty()) runs.emplace_back();  // One run, without a parameter.
    const auto run = [this](const auto& values) { return run_and_print(values); };
    co_await weft::for_each(runs, given_.connections, run);
    co_return !has_failures_;
  }

 private:
  weft::task<postgres::result> query(const std::vector<postgres::parameter>& values) {
    postgres::connection_pool::lease session = co_await pool_.acquire();
    co_return co_await session->query(given_.sql, values);
  }

  weft::task<> run_and_print(const std::vector<postgres::parameter>& values) {
    const std::string prefix = values.empty() ? "" : fmt::format("{:?}\t", *values.front());
    std::string rows;
    std::string failure;
    try {
      const postgres::result result =
          co_await weft::with_timeout(query(values), std::chrono::duration<double>(given_.timeout));
      rows = format_rows(result, prefix);
    } catch (const weft::timeout_error&) {
      failure = fmt::format("timed out after {} s", given_.timeout);
    } catch (const postgres::error& error) {
      failure = fmt::format("SQLSTATE {}: {:?}", error.sqlstate(), std::string(error.what()));
    }

    const weft::mutex::guard guard = co_await printing_.lock();
    co_await output_.write_all(rows);
    if (failure.empty()) co_return;
    has_failures_ = true;
    const std::string report = fmt::format("postgres_queries: {}{}\n", prefix, failure);
    co_await errors_.write_all(report);
  }

  const options& given_;
  postgres::connection_pool pool_;
  weft::mutex printing_;  // Guards all below.
  weft::io::file output_ = weft::io::standard_output();
  weft::io::file errors_ = weft::io::standard_error();
  bool has_failures_ = false;
};

/// Whether all runs succeeded, or the signal that came first.
weft::task<std::tuple<std::optional<bool>, std::optional<int>>> run_until_signal(
    const options& given) {
  weft::io::signal_set signals{SIGINT, SIGTERM};
  runner runs(given);
  co_return co_await weft::when_any(runs.run_all(), signals.wait());
}

}  // namespace
}  // namespace postgres_queries

int main(int argc, char** argv) try {
  postgres_queries::options given;
  CLI::App app(postgres_queries::description, "postgres_queries");
  postgres_queries::add_options(app, given);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  const auto [succeeded, signal] = weft::sync_wait(postgres_queries::run_until_signal(given));
  if (signal) {
    // Die of it, or a shell's loop would go on after Ctrl-C.
    std::signal(*signal, SIG_DFL);
    std::raise(*signal);
    return 128 + *signal;
  }
  return *succeeded ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "postgres_queries: {}\n", error.what());
  return 1;
}
