#include "processes/program_search.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <system_error>

#include "system.hpp"

namespace weft::detail {
namespace {

/// What `execvp` takes where there is no PATH.
constexpr std::string_view default_search_path = "/bin:/usr/bin";

/// Returns 0 or a negative `errno`.
int check_executable(int directory, const std::string& path) noexcept {
  struct stat found{};
  if (::fstatat(directory, path.c_str(), &found, 0) < 0) return -errno;
  if (S_ISDIR(found.st_mode)) return -EISDIR;
  return result_of(::faccessat(directory, path.c_str(), X_OK, AT_EACCESS));
}

}  // namespace

std::string find_program(const std::string& program, std::optional<std::string_view> search_path,
                         int directory) {
  if (program.find('/') != std::string::npos) {
    check_result(check_executable(directory, program), "start", program);
    return program;
  }
  std::string refused;
  const std::string_view folders = search_path.value_or(default_search_path);
  for (std::size_t begin = 0; begin <= folders.size();) {
    const std::size_t end = std::min(folders.find(':', begin), folders.size());
    std::string path(begin == end ? "." : folders.substr(begin, end - begin));
    path.append("/").append(program);
    const int result = check_executable(directory, path);
    if (result == 0) return path;
    // A folder that cannot be entered does not show that the program is there.
    const bool is_refused = result == -EACCES && ::faccessat(directory, path.c_str(), F_OK, 0) == 0;
    if (is_refused && refused.empty()) refused = path;
    begin = end + 1;
  }
  if (!refused.empty()) check_result(-EACCES, "start", refused);
  throw std::system_error(code_of(-ENOENT), describe_call("start", program, "(not in PATH)"));
}

}  // namespace weft::detail
