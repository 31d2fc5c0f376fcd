#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>

#include <weft/cpus.hpp>

namespace http_service {

struct size_limits {
  /// The request line and the header fields together.
  std::size_t header = std::size_t{16} << 10;
  std::size_t body = std::size_t{8} << 20;
};

/// The command line. `--help` describes each field.
struct options {
  std::string host = "127.0.0.1";
  std::uint16_t port = 8080;
  bool reuse_port = false;
  std::string certificate_file;  // Empty for plain HTTP.
  std::string key_file;
  int threads = weft::available_cpus();
  int max_connections = 4096;
  size_limits max_bytes;
  std::chrono::milliseconds idle_timeout{30'000};
  std::chrono::milliseconds request_timeout{10'000};
  std::chrono::milliseconds response_timeout = request_timeout;
  std::chrono::milliseconds linger_time{2'000};
  std::chrono::milliseconds drain_timeout{25'000};
  std::chrono::milliseconds drain_idle_timeout{500};
  int blocking_threads = 4;
  int blocking_queue = 16;
  std::chrono::milliseconds blocking_time{100};
  std::string access_log = "-";
  std::chrono::milliseconds flush_period{1'000};
};

/// Ends the process after `--help`, and with status 2 after a bad flag.
options parse_options(int argc, char** argv);

}  // namespace http_service
