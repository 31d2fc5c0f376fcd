#include <unistd.h>

#include <cstdio>
#include <memory>
#include <vector>

#include <weft/io.hpp>

#include "echo.hpp"
#include "echo_client.hpp"
#include "harness.hpp"

namespace bench {
namespace {

constexpr std::int64_t block_bytes = std::int64_t{64} * 1024;
constexpr std::int64_t blocks = 2048;

/// A nameless file in the page cache.
std::shared_ptr<std::FILE> make_cached_file() {
  std::shared_ptr<std::FILE> file(std::tmpfile(), [](std::FILE* open) {
    if (open != nullptr) static_cast<void>(std::fclose(open));
  });
  checked_call(file == nullptr ? -1 : 0, "tmpfile");
  const std::vector<char> block(block_bytes, 'x');
  for (std::int64_t i = 0; i < blocks; ++i) {
    check(::write(::fileno(file.get()), block.data(), block.size()), block_bytes);
  }
  return file;
}

weft::task<std::int64_t> read_blocks(weft::io::file source) {
  std::vector<char> block(block_bytes);
  std::int64_t total = 0;
  for (std::int64_t i = 0; i < blocks; ++i) {
    const std::size_t size = co_await source.read_some_at(i * block_bytes, block);
    total += static_cast<std::int64_t>(size);
  }
  co_return total;
}

double read_with_weft() {
  const auto file = make_cached_file();
  weft::work_stealing_pool pool({.threads = workers});
  auto source = weft::io::file::adopt(::dup(::fileno(file.get())));
  return time_checked([&] { return pool.spawn(read_blocks(std::move(source))).get(); },
                      blocks * block_bytes);
}

double read_with_pread() {
  const auto file = make_cached_file();
  std::vector<char> block(block_bytes);
  const auto work = [&] {
    std::int64_t total = 0;
    for (std::int64_t i = 0; i < blocks; ++i) {
      total += ::pread(::fileno(file.get()), block.data(), block.size(), i * block_bytes);
    }
    return total;
  };
  return time_checked(work, blocks * block_bytes);
}

}  // namespace

void add_io(suite& all) {
  add_echo(all);
  all.push_back({"file: 128 MiB from the cache, 64 KiB a read",
                 "ms",
                 {{"weft", read_with_weft}, {"pread", read_with_pread}}});
}

}  // namespace bench
