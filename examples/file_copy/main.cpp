// Copies a file, reading the next block while the last one is written.

#include <cstddef>
#include <exception>
#include <filesystem>
#include <iostream>
#include <span>
#include <stdexcept>
#include <system_error>
#include <tuple>
#include <utility>
#include <vector>

#include <weft/io.hpp>

namespace {

namespace fs = std::filesystem;
using weft::io::file;

weft::task<> copy_contents(fs::path from, fs::path to) {
  std::error_code no_target;
  if (fs::equivalent(from, to, no_target)) {
    throw std::invalid_argument(from.string() + " and " + to.string() + " are the same file");
  }
  constexpr std::size_t block_size = std::size_t{1} << 20U;
  std::vector<std::byte> full(block_size);
  std::vector<std::byte> spare(block_size);

  // Read first: a source that cannot be read must not cost the target its contents.
  file source = co_await file::open(from);
  std::size_t size = co_await source.read_some(full);
  const fs::perms permissions = fs::status(from).permissions() & fs::perms::all;
  file target = co_await file::open(to, weft::io::file_mode::write, permissions);

  while (size != 0) {
    const auto results = co_await weft::when_all(source.read_some(spare),
                                                 target.write_all(std::span(full).first(size)));
    size = std::get<0>(results);
    std::swap(full, spare);
  }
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
