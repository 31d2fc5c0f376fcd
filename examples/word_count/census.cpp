#include "census.hpp"

#include <chrono>
#include <functional>
#include <optional>
#include <system_error>
#include <utility>

#include "count_file.hpp"
#include "file_walk.hpp"

namespace word_count {

namespace fs = std::filesystem;

std::vector<counts> census::take(std::span<const fs::path> roots) {
  std::vector<counts> sums(roots.size());
  weft::sync_wait(weft::with_scope([&](weft::scope& files) -> weft::task<> {
    for (std::size_t i = 0; i < roots.size(); ++i) co_await walk(roots[i], sums[i], files);
  }));
  return sums;
}

weft::task<> census::walk(const fs::path& root, counts& sum, weft::scope& files) {
  file_walk found(
      root, [this](const fs::path& path, std::error_code error) { miss(path, error.message()); });
  while (const std::optional<fs::path> path = found.next()) {
    weft::semaphore::guard permit = co_await open_files_.acquire();
    files.spawn(add_file(*path, *path == root, sum, std::move(permit)));
  }
}

weft::task<> census::add_file(fs::path path, bool was_named, counts& sum,
                              weft::semaphore::guard /*permit*/) {
  // Some files in /proc never end. Only a pipe that the user named is worth any wait.
  const auto timeout = was_named ? std::chrono::seconds::max() : std::chrono::seconds(5);
  try {
    const tally found = co_await workers_.run(count_file, path, timeout, std::ref(bytes_read_));
    sum += found;
    ++files_read_;
  } catch (const std::system_error& error) {
    miss(path, error.code().message());
  } catch (const weft::timeout_error&) {
    miss(path, "It has no size, and its end did not come");
  }
}

void census::miss(const fs::path& path, std::string_view cause) {
  missed_a_path_ = true;
  output_.show_error(path, cause);
}

}  // namespace word_count
