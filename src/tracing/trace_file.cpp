#include "tracing/trace_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include <weft/detail/signal_mask.hpp>

#include "log/reporter.hpp"

namespace weft::detail {
namespace {

constexpr mode_t as_umask_allows = 0666;

[[noreturn]] void throw_unwritable(int error, std::string_view path, std::string_view source = {}) {
  std::string message = "weft: cannot write the trace to '" + printable(path) + "'";
  if (!source.empty()) message += ", which " + std::string(source) + " names";
  throw std::system_error(error, std::generic_category(), message);
}

/// The system would take the part before it for the whole.
bool has_nul(std::string_view path) noexcept { return path.find('\0') != std::string_view::npos; }

int open_for_writing(const std::string& path, int flags) noexcept {
  if (has_nul(path)) return -EINVAL;
  return above_standard_streams(
      result_of(::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY | flags, as_umask_allows)));
}

/// An `errno`, or zero. It leaves no trace: to open a named pipe would end its reader's input.
int error_of_writing(const std::string& path) {
  const int made = open_for_writing(path, O_CREAT | O_EXCL);
  if (made >= 0) {
    ::close(made);
    ::unlink(path.c_str());
    return 0;
  }
  if (made != -EEXIST) return -made;
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return EISDIR;
  // A link to a file that is yet to be made gives ENOENT.
  return ::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0 || errno == ENOENT ? 0 : errno;
}

}  // namespace

trace_file::trace_file(std::string path)
    : path_(std::move(path)), fd_(open_for_writing(path_, O_CREAT | O_TRUNC)) {
  if (fd_.get() < 0) throw_unwritable(-fd_.get(), path_);
}

void trace_file::write(std::string_view text) {
  const sigpipe_guard guard;
  while (!text.empty()) {
    const int written = result_of(::write(fd_.get(), text.data(), text.size()));
    if (written == -EINTR) continue;
    if (written == -EPIPE) guard.discard_signal();
    if (written < 0) throw_unwritable(-written, path_);
    text.remove_prefix(static_cast<std::size_t>(written));
  }
}

void trace_file::close() {
  if (::close(fd_.release()) != 0 && errno != EINTR) throw_unwritable(errno, path_);
}

std::string trace_file::checked_path(const std::string& path, std::string_view source) {
  if (const int error = error_of_writing(path)) throw_unwritable(error, path, source);
  return std::filesystem::absolute(path);
}

}  // namespace weft::detail
