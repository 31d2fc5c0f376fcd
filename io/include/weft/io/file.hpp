#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>

#include <weft/coro/task.hpp>
#include <weft/io/buffer.hpp>
#include <weft/io/stream.hpp>

namespace weft::io {

enum class file_mode : std::uint8_t {
  read,        ///< Reads a file that exists.
  write,       ///< Writes; creates the file or empties it.
  append,      ///< Every write goes to the end, even one at an offset; creates the file.
  read_write,  ///< Reads and writes; creates the file or keeps what it holds.
  create_new,  ///< Reads and writes; fails if the file exists.
};

/// A file. `handle` says where its tasks resume and what cancellation does; a disk operation that
/// is under way cannot be stopped, so it ends first.
///
/// The members of `stream` move the kernel's file offset, and so run one at a time. Those that take
/// an offset leave it alone, and any number may run at once. A negative offset throws
/// `std::invalid_argument`.
class file : public stream {
 public:
  file() noexcept = default;

  /// `permissions`, less the umask, are those of a file that this creates. It waits for another
  /// process's lease to be given up, and can be cancelled meanwhile.
  static task<file> open(const std::filesystem::path& path, file_mode mode = file_mode::read,
                         std::filesystem::perms permissions = std::filesystem::perms(0666));

  /// Takes over an open file, and goes on sharing its offset with any duplicates. If that throws,
  /// `fd` stays yours.
  [[nodiscard]] static file adopt(int fd);

  /// Returns the count, which is 0 at or past the end of the file.
  task<std::size_t> read_some_at(std::int64_t offset, mutable_buffer buffer);
  task<> read_exactly_at(std::int64_t offset, mutable_buffer buffer);
  task<> write_all_at(std::int64_t offset, const_buffer buffer);

  /// Waits until what was written has reached the device: fsync, and fdatasync.
  task<> sync();
  task<> sync_data();

  /// In bytes.
  task<std::int64_t> size();
};

/// A duplicate of descriptor 0, 1 or 2, be that a file, a pipe, a socket or a terminal. Closing it
/// leaves the original open, and its flags are treated as those of any adopted descriptor: a
/// blocking one stays so. It bypasses the buffers of `std::cin` and `std::cout`. Throws
/// `std::system_error` if the program has closed that stream.
[[nodiscard]] file standard_input();
[[nodiscard]] file standard_output();
[[nodiscard]] file standard_error();

}  // namespace weft::io
