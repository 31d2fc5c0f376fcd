// Copies a file, within the kernel where the file system allows it.

#include <array>
#include <cstddef>
#include <exception>
#include <filesystem>
#include <iostream>
#include <span>
#include <stdexcept>
#include <system_error>

#include <weft/io.hpp>

namespace {

namespace fs = std::filesystem;
using weft::io::file;

weft::task<> copy_contents(fs::path from, fs::path to) {
  std::error_code no_target;
  if (fs::equivalent(from, to, no_target)) {
    throw std::invalid_argument(from.string() + " and " + to.string() + " are the same file");
  }

  // Read first: a source that cannot be read must not cost the target its contents.
  file source = co_await file::open(from);
  std::array<std::byte, 65'536> start{};
  const std::size_t size = co_await source.read_some(start);
  const fs::perms permissions = fs::status(from).permissions() & fs::perms::all;
  file target = co_await file::open(to, weft::io::file_mode::write, permissions);

  co_await target.write_all(std::span(start).first(size));
  if (size != 0) co_await weft::io::copy(source, target);  // A terminal says "the end" only once.
  co_await target.close();  // Some file systems report a failed write only here.
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: file_copy SOURCE TARGET\n";
    return 2;
  }
  weft::sync_wait(copy_contents(argv[1], argv[2]));
} catch (const std::exception& error) {
  std::cerr << "file_copy: " << error.what() << '\n';
  return 1;
}
