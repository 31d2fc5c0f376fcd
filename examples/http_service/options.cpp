#include "options.hpp"

#include <CLI/CLI.hpp>

#include <cstdlib>
#include <limits>

namespace http_service {
namespace {

void add_tls_options(CLI::App& app, options& given) {
  const std::string lack = HTTP_SERVICE_HAS_TLS ? "" : "this program was built without OpenSSL";
  const auto add_file = [&](const char* flag, std::string& path, const std::string& help) {
    // An unset shell variable must not turn TLS off.
    const auto objection = [lack](const std::string& value) {
      return value.empty() ? "the file name is empty" : lack;
    };
    return app.add_option(flag, path, lack.empty() ? help : "Unavailable: " + lack)
        ->check(objection)
        ->type_name("FILE");
  };
  CLI::Option* const certificate = add_file("--cert", given.certificate_file,
                                            "Serve HTTPS with this PEM chain; SIGHUP reloads it");
  CLI::Option* const key = add_file("--key", given.key_file, "Its private key, as PEM");
  certificate->needs(key);
  key->needs(certificate);
}

}  // namespace

options parse_options(int argc, char** argv) {
  options given;
  CLI::App app(
      "An HTTP/1.1 service on weft. SIGTERM or SIGINT drains it.\n"
      "Routes: GET /health, POST /words, GET /blocking, GET /metrics, GET /debug/tasks");
  app.get_formatter()->column_width(36);
  const auto positive = CLI::Range(1, std::numeric_limits<int>::max()).description("");
  const auto add_count = [&](const char* flag, auto& value, const char* help) {
    app.add_option(flag, value, help)->check(positive)->type_name("N")->capture_default_str();
  };
  const auto add_time = [&](const char* flag, std::chrono::milliseconds& value, const char* help) {
    app.add_option<std::chrono::milliseconds, int>(flag, value, help)
        ->check(positive)
        ->type_name("MS")
        ->default_str(std::to_string(value.count()));
  };

  app.add_option("--host", given.host, "Address to listen on")->capture_default_str();
  app.add_option("--port", given.port, "Port to listen on; 0 takes a free one")
      ->check(CLI::Range(0, 65535).description(""))
      ->capture_default_str();
  app.add_flag("--reuse-port", given.reuse_port, "Share the port with other processes");
  add_tls_options(app, given);
  add_count("--threads", given.threads, "Workers for connections and /words");
  add_count("--max-connections", given.max_connections, "Further clients wait to be accepted");
  add_count("--max-header-bytes", given.max_bytes.header,
            "A longer request line gets 414, a larger header 431");
  add_count("--max-body-bytes", given.max_bytes.body, "A larger body gets 413");
  add_time("--idle-timeout", given.idle_timeout, "Closes a connection without a request");
  add_time("--request-timeout", given.request_timeout,
           "For a whole request to arrive (408), and for a TLS handshake");
  add_time("--response-timeout", given.response_timeout,
           "For an answer to be taken; follows --request-timeout unless it is given");
  add_time("--linger-time", given.linger_time, "For a client to notice its last answer");
  add_time("--drain-timeout", given.drain_timeout,
           "From the signal until connections are cancelled (exit status 1)");
  add_time("--drain-idle-timeout", given.drain_idle_timeout,
           "In a drain, for an idle connection to send a last request");
  add_count("--blocking-threads", given.blocking_threads, "Threads for /blocking");
  add_count("--blocking-queue", given.blocking_queue, "Calls that may wait for them; more get 503");
  add_time("--blocking-time", given.blocking_time, "How long /blocking holds its thread");
  app.add_option("--access-log", given.access_log, "File to append to; - is standard output")
      ->capture_default_str();
  add_time("--flush-period", given.flush_period, "How often the access log is written");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error) == 0 ? 0 : 2);  // NOLINT(concurrency-mt-unsafe): no thread runs yet.
  }
  if (app.count("--response-timeout") == 0) given.response_timeout = given.request_timeout;
  return given;
}

}  // namespace http_service
