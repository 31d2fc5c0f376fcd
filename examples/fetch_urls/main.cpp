// Fetches a list of URLs through libcurl, several at a time, all from one thread.

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>

#include <weft/io.hpp>

#include "../batch/console.hpp"
#include "../batch/lines.hpp"
#include "../batch/options.hpp"
#include "../batch/run.hpp"
#include "../printable.hpp"
#include "curl_client.hpp"
#include "fetch.hpp"

namespace fetch_urls {
namespace {

constexpr const char* description =
    R"(Fetches the http and https URLs of a list, several at a time, and follows redirects. As each
ends, it prints three columns with tabs between: the URL, its status and the bytes of its body, or
the URL, "error" and the cause. Bodies are not kept. A terminal shows a progress line.

The exit status is 0 if every status was below 400, 1 if not, and 2 for bad options or a bad list.
)";

struct options {
  std::string list;
  int jobs = 8;
  double timeout = 30;
  std::string ca_file;
};

void add_options(CLI::App& app, options& given) {
  app.add_option("list", given.list, "One URL a line, or - for standard input")
      ->type_name("FILE")
      ->required();
  batch::add_positive_option(app, "-P,--jobs", given.jobs, "N", "URLs to fetch at a time");
  batch::add_positive_option(app, "-t,--timeout", given.timeout, "SECONDS",
                             "The time limit of each");
  app.add_option("--cacert", given.ca_file, "Certificates to trust, in PEM")
      ->type_name("")
      ->check(CLI::ExistingFile);
}

/// `text` is not blank.
std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(" \t");
  return text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

weft::task<> fetch_one(std::string url, const options& given, example::curl_client& client,
                       batch::console& screen) {
  co_await screen.show_start();
  std::string outcome;
  bool has_failed = true;
  try {
    const response answer = co_await weft::with_timeout(
        fetch(client, url, given.ca_file), std::chrono::duration<double>(given.timeout));
    outcome = fmt::format("{}\t{}", answer.status, answer.bytes);
    has_failed = answer.status >= 400;
  } catch (const weft::timeout_error&) {
    outcome = fmt::format("error\ttimed out after {} s", given.timeout);
  } catch (const fetch_error& error) {
    outcome = "error\t" + example::printable(error.what());
  }
  const std::string report = fmt::format("{}\t{}\n", example::printable(url), outcome);
  co_await screen.show_end(has_failed, report);
}

weft::task<> fetch_all(const options& given, batch::console& screen) {
  weft::io::file list;
  if (given.list == "-") {
    list = weft::io::standard_input();
  } else {
    list = co_await weft::io::file::open(given.list);
  }
  example::curl_client client(2L * given.jobs);
  const batch::line_handler handle = [&](const batch::line& line) {
    return fetch_one(trimmed(line.text), given, client, screen);
  };
  co_await client.run(batch::for_each_line(list, given.jobs, handle));
}

}  // namespace
}  // namespace fetch_urls

int main(int argc, char** argv) try {
  fetch_urls::options given;
  CLI::App app(fetch_urls::description, "fetch_urls");
  fetch_urls::add_options(app, given);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started != CURLE_OK) throw std::runtime_error(curl_easy_strerror(started));
  batch::console screen(/*reads_standard_input=*/given.list == "-");
  return batch::run(fetch_urls::fetch_all(given, screen), screen);
} catch (const std::exception& error) {
  fmt::print(stderr, "fetch_urls: {}\n", example::printable(error.what()));
  return 2;
}
