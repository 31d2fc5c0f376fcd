#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include <weft/coro/detail/checks.hpp>
#include <weft/io/file.hpp>

#include "back_off.hpp"
#include "single_step.hpp"
#include "standard_streams.hpp"
#include "transfer.hpp"

namespace weft::detail {
namespace {

int open_flags(io::file_mode mode) {
  switch (mode) {
    case io::file_mode::read:
      return O_RDONLY;
    case io::file_mode::write:
      return O_WRONLY | O_CREAT | O_TRUNC;
    case io::file_mode::append:
      return O_WRONLY | O_CREAT | O_APPEND;
    case io::file_mode::read_write:
      return O_RDWR | O_CREAT;
    case io::file_mode::create_new:
      return O_RDWR | O_CREAT | O_EXCL;
  }
  throw std::invalid_argument("weft: that is no file_mode");
}

/// What has no offsets, such as a FIFO, a terminal or an eventfd, is polled. The last can seek.
descriptor_kind kind_of(int fd) noexcept {
  const bool is_stream =
      ::lseek(fd, 0, SEEK_CUR) < 0 || result_of(::preadv(fd, nullptr, 0, 0)) == -ESPIPE;
  return is_stream ? descriptor_kind::pipe : descriptor_kind::file;
}

task<io::file> open_file(std::string path, int flags, std::uint32_t permissions) {
  // Without O_NONBLOCK, opening a FIFO or a leased file would hold a thread, past any cancellation.
  const io_request request{.code = opcode::open,
                           .name = "open",
                           .data = path.data(),
                           .size = permissions,
                           .flags = flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK};
  spare_number spare;  // Opening may create or empty the file.
  co_await propagate(status_of(spare.error(), "open", path));
  int result = co_await io_call(request);
  for (back_off lease; result == -EAGAIN;) {  // Its holder has been told to give it up.
    status slept = co_await try_await(lease.pause());
    co_await propagate(slept);
    result = co_await io_call(request);
  }
  unique_fd fd(spare.place(result));
  co_await propagate(status_of(fd.get(), "open", path));
  const descriptor_kind kind = kind_of(fd.get());
  // Older rings would answer a non-blocking file with EAGAIN.
  if (kind == descriptor_kind::file) check_result(set_non_blocking(fd.get(), false), "open", path);
  co_return handle_access::make<io::file>(
      descriptor_state::share(std::move(fd), kind, std::move(path)));
}

class sync_step : public descriptor_use {
 public:
  sync_step(descriptor_state* state, opcode code) noexcept
      : descriptor_use(state, "sync"), code_(code) {}

  [[nodiscard]] io_request next() const noexcept { return request(code_); }
  static void take(int /*result*/) noexcept {}

 private:
  opcode code_;
};

class size_step : public descriptor_use {
 public:
  explicit size_step(descriptor_state* state) noexcept : descriptor_use(state, "size") {}

  io_request next() noexcept { return request(opcode::stat, &found_); }
  [[nodiscard]] std::int64_t take(int /*result*/) const noexcept {
    return static_cast<std::int64_t>(found_.stx_size);
  }

 private:
  struct statx found_{};
};

std::int64_t valid_offset(std::int64_t offset) { return not_negative(offset, "a file offset"); }

io::file adopt_file(int fd, std::string name) {
  struct stat found{};
  check_call(::fstat(fd, &found), "adopt", name);
  // Such a device would answer a helper thread with EAGAIN.
  const bool must_poll = S_ISCHR(found.st_mode) && is_non_blocking(fd);
  const auto kind = must_poll ? descriptor_kind::pipe : kind_of(fd);
  return handle_access::make<io::file>(descriptor_state::adopt(fd, kind, std::move(name)));
}

io::file duplicate_file(int fd, const char* name) {
  unique_fd copy(check_result(duplicate_above_standard_streams(fd), "duplicate", name));
  io::file made = adopt_file(copy.get(), name);
  copy.release();
  return made;
}

}  // namespace
}  // namespace weft::detail

namespace weft::io {

task<file> file::open(const std::filesystem::path& path, file_mode mode,
                      std::filesystem::perms permissions) {
  detail::require_no_nul(path.native(), "a path");
  return detail::open_file(path.native(), detail::open_flags(mode),
                           static_cast<std::uint32_t>(permissions & std::filesystem::perms::mask));
}

file file::adopt(int fd) { return detail::adopt_file(fd, detail::descriptor_name(fd)); }

task<std::size_t> file::read_some_at(std::int64_t offset, mutable_buffer buffer) {
  return detail::run_step<detail::read_step>(state(), buffer.bytes(), detail::valid_offset(offset));
}

task<> file::read_exactly_at(std::int64_t offset, mutable_buffer buffer) {
  return detail::read_exactly(state(), buffer.bytes(), detail::valid_offset(offset));
}

task<> file::write_all_at(std::int64_t offset, const_buffer buffer) {
  return detail::write_all(state(), detail::piece_of(buffer.bytes()), detail::valid_offset(offset));
}

task<> file::sync() { return detail::run_step<detail::sync_step>(state(), detail::opcode::sync); }

task<> file::sync_data() {
  return detail::run_step<detail::sync_step>(state(), detail::opcode::sync_data);
}

task<std::int64_t> file::size() { return detail::run_step<detail::size_step>(state()); }

file standard_input() { return detail::duplicate_file(STDIN_FILENO, "standard input"); }
file standard_output() { return detail::duplicate_file(STDOUT_FILENO, "standard output"); }
file standard_error() { return detail::duplicate_file(STDERR_FILENO, "standard error"); }

}  // namespace weft::io
