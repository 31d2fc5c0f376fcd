#pragma once

#include <sys/types.h>

#include <cstdio>
#include <memory>
#include <string>
#include <vector>

namespace weft::testing {

using c_file = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// Gives `result`, or throws `std::system_error` if it is negative.
int checked(int result, const char* call);

/// Blocks for a line, and gives it with its newline. Empty at the end.
std::string read_line(std::FILE* from);

struct process_outcome {
  /// The exit status, or 128 plus the signal.
  int status = 0;
  std::string output;
  std::string errors;
};

/// A running program. It is killed if this object, or the test, ends first.
class child_process {
 public:
  /// `error_fd` takes the place of the file that collects its standard error.
  explicit child_process(std::vector<std::string> command, int error_fd = -1);
  child_process(const child_process&) = delete;
  child_process& operator=(const child_process&) = delete;
  ~child_process();

  [[nodiscard]] bool is_running() const { return id_ != 0; }
  std::string read_output_line() { return read_line(output_.get()); }
  void send_signal(int number) const;
  /// Waits for its end, and gives the output that has not been read.
  process_outcome finish();

 private:
  pid_t id_ = 0;
  c_file output_{nullptr, std::fclose};
  c_file errors_{std::tmpfile(), std::fclose};
};

}  // namespace weft::testing
