#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <string>
#include <vector>

#include <weft/executor.hpp>

namespace weft::testing {

/// Lines that any thread adds, and that a test can wait for.
class captured_lines {
 public:
  void add(std::string line);
  [[nodiscard]] std::vector<std::string> lines() const;
  /// Blocks until there are at least `count`.
  std::vector<std::string> wait_for(std::size_t count) const;

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable added_;
  std::vector<std::string> lines_;
};

/// weft's log, for the life of this object.
class captured_log : public captured_lines {
 public:
  captured_log();
  captured_log(const captured_log&) = delete;
  captured_log& operator=(const captured_log&) = delete;
  ~captured_log();
};

/// The `what()` of each exception that goes to an `on_error`.
class captured_errors : public captured_lines {
 public:
  error_handler handler();
};

}  // namespace weft::testing
