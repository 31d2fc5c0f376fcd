#pragma once

#include <cstdint>
#include <string>

#include <weft/io.hpp>

namespace run_commands {

struct command_line {
  std::int64_t number = 0;
  std::string text;
};

/// The lines of `source` that are not blank, as they arrive. At one that can be no command it ends,
/// and sets `problem`: an exception would cancel the commands that are running.
weft::generator<command_line> read_commands(weft::io::stream& source, std::string& problem);

}  // namespace run_commands
