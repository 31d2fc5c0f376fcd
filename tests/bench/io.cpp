#include <unistd.h>

#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include <weft/io.hpp>

#include "echo.hpp"
#include "echo_client.hpp"
#include "harness.hpp"

namespace bench {
namespace {

constexpr std::int64_t file_bytes = std::int64_t{128} << 20;

/// A nameless file in the page cache.
std::shared_ptr<std::FILE> make_cached_file() {
  std::shared_ptr<std::FILE> file(std::tmpfile(), [](std::FILE* open) {
    if (open != nullptr) static_cast<void>(std::fclose(open));
  });
  checked_call(file == nullptr ? -1 : 0, "tmpfile");
  const std::vector<char> block(std::size_t{64} << 10U, 'x');
  for (std::int64_t at = 0; at < file_bytes; at += std::ssize(block)) {
    check(::write(::fileno(file.get()), block.data(), block.size()), std::ssize(block));
  }
  return file;
}

weft::task<std::int64_t> read_blocks(weft::io::file source, std::size_t block_bytes) {
  std::vector<char> block(block_bytes);
  std::int64_t total = 0;
  for (std::int64_t at = 0; at < file_bytes; at += std::ssize(block)) {
    const std::size_t size = co_await source.read_some_at(at, block);
    total += static_cast<std::int64_t>(size);
  }
  co_return total;
}

double read_with_weft(std::size_t block_bytes) {
  const auto file = make_cached_file();
  weft::work_stealing_pool pool({.threads = workers});
  auto source = weft::io::file::adopt(::dup(::fileno(file.get())));
  return time_checked([&] { return pool.spawn(read_blocks(std::move(source), block_bytes)).get(); },
                      file_bytes);
}

double read_with_pread(std::size_t block_bytes) {
  const auto file = make_cached_file();
  std::vector<char> block(block_bytes);
  const auto work = [&] {
    std::int64_t total = 0;
    for (std::int64_t at = 0; at < file_bytes; at += std::ssize(block)) {
      total += ::pread(::fileno(file.get()), block.data(), block.size(), at);
    }
    return total;
  };
  return time_checked(work, file_bytes);
}

}  // namespace

void add_io(suite& all) {
  add_echo(all);
  for (const std::size_t kib : {64U, 4U}) {
    all.push_back({"file: 128 MiB from the cache, " + std::to_string(kib) + " KiB a read",
                   "ms",
                   {{"weft", [=] { return read_with_weft(kib * 1024); }},
                    {"pread", [=] { return read_with_pread(kib * 1024); }}}});
  }
}

}  // namespace bench
