#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weft::detail {

/// The path of the executable file that `program` stands for in the child, whose PATH and open
/// `directory` these are. `posix_spawnp` would search this process's PATH instead. Throws
/// `std::system_error` if there is none.
std::string find_program(const std::string& program, std::optional<std::string_view> search_path,
                         int directory);

}  // namespace weft::detail
