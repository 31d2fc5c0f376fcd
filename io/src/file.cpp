#include <fcntl.h>
#include <sys/stat.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include <weft/coro/detail/checks.hpp>
#include <weft/io/file.hpp>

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

/// Owns `fd` unless it throws. What cannot seek, such as a FIFO or a terminal, is polled.
io::file make_file(int fd, std::string name) {
  const off_t position = ::lseek(fd, 0, SEEK_CUR);
  const bool is_pipe = position < 0 && errno == ESPIPE;
  // Older rings would answer a non-blocking file with EAGAIN.
  if (!is_pipe) check_result(make_non_blocking(fd, false), "open", name);
  auto state = std::make_shared<descriptor_state>(
      fd, is_pipe ? descriptor_kind::pipe : descriptor_kind::file, std::move(name));
  if (position > 0) state->position = position;
  return handle_access::make<io::file>(std::move(state));
}

task<io::file> open_file(std::string path, int flags, std::uint32_t permissions) {
  // Without O_NONBLOCK, opening a FIFO would hold a thread until its other end is opened.
  const io_request request{.code = opcode::open,
                           .name = "open",
                           .data = path.data(),
                           .size = permissions,
                           .flags = flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK};
  const int result = co_await io_call(request);
  if (result == -ECANCELED) throw_cancelled();
  unique_fd fd(check_result(result, "open", path));
  io::file opened = make_file(fd.get(), std::move(path));
  fd.release();
  co_return opened;
}

task<> sync_file(shared_descriptor state, opcode code) {
  const descriptor_use use(state, "sync");
  const int result = co_await io_call(use.request(code));
  use.check(result);
}

task<std::int64_t> size_of_file(shared_descriptor state) {
  const descriptor_use use(state, "size");
  struct statx status{};
  const int result = co_await io_call(use.request(opcode::stat, &status));
  use.check(result);
  co_return static_cast<std::int64_t>(status.stx_size);
}

std::int64_t valid_offset(std::int64_t offset) { return not_negative(offset, "a file offset"); }

}  // namespace
}  // namespace weft::detail

namespace weft::io {

task<file> file::open(const std::filesystem::path& path, file_mode mode,
                      std::filesystem::perms permissions) {
  detail::require_no_nul(path.native(), "a path");
  return detail::open_file(path.native(), detail::open_flags(mode),
                           static_cast<std::uint32_t>(permissions & std::filesystem::perms::mask));
}

file file::adopt(int fd) { return detail::make_file(fd, detail::descriptor_name(fd)); }

task<std::size_t> file::read_some_at(std::int64_t offset, mutable_buffer buffer) {
  return detail::read_some(state(), buffer.bytes(), detail::valid_offset(offset));
}

task<> file::read_exactly_at(std::int64_t offset, mutable_buffer buffer) {
  return detail::read_exactly(state(), buffer.bytes(), detail::valid_offset(offset));
}

task<> file::write_all_at(std::int64_t offset, const_buffer buffer) {
  return detail::write_all(state(), detail::piece_of(buffer.bytes()), detail::valid_offset(offset));
}

task<> file::sync() { return detail::sync_file(state(), detail::opcode::sync); }

task<> file::sync_data() { return detail::sync_file(state(), detail::opcode::sync_data); }

task<std::int64_t> file::size() { return detail::size_of_file(state()); }

}  // namespace weft::io
