#pragma once

#include <weft/io.hpp>

#include "console.hpp"

namespace batch {

/// Runs `work` on this thread, and returns the exit status: 1 if `screen` has shown a failure, or
/// else 0. Ctrl-C, SIGTERM and the like cancel it, and then end the process.
int run(weft::task<> work, console& screen);

}  // namespace batch
