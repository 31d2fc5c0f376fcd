#include "examples/child_process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace weft::testing {
namespace {

std::string read_rest(std::FILE* from) {
  std::string text;
  for (std::string line; !(line = read_line(from)).empty();) text += line;
  return text;
}

}  // namespace

int checked(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::system_category(), call);
  return result;
}

std::string read_line(std::FILE* from) {
  std::string line;
  while (!line.ends_with('\n')) {
    const int byte = std::fgetc(from);
    if (byte == EOF) break;
    line += static_cast<char>(byte);
  }
  if (std::ferror(from) != 0) checked(-1, "read");
  return line;
}

child_process::child_process(std::vector<std::string> command, int error_fd) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  if (error_fd < 0) error_fd = ::fileno(errors_.get());
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "pipe");

  id_ = checked(::fork(), "fork");
  if (id_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::dup2(ends[1], STDOUT_FILENO);
    ::dup2(error_fd, STDERR_FILENO);
    ::execvp(arguments[0], arguments.data());
    ::_exit(127);
  }
  ::close(ends[1]);
  output_.reset(::fdopen(ends[0], "r"));
}

child_process::~child_process() {
  if (!is_running()) return;
  ::kill(id_, SIGKILL);
  ::waitpid(id_, nullptr, 0);
}

void child_process::send_signal(int number) const {
  if (!is_running()) throw std::logic_error("the process has ended");
  checked(::kill(id_, number), "kill");
}

process_outcome child_process::finish() {
  std::string output = read_rest(output_.get());
  int status = 0;
  checked(::waitpid(std::exchange(id_, 0), &status, 0), "waitpid");
  checked(std::fseek(errors_.get(), 0, SEEK_SET), "fseek");
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), std::move(output),
          read_rest(errors_.get())};
}

}  // namespace weft::testing
