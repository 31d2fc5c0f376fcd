#pragma once

#include <string>

#include <weft/coro/task.hpp>
#include <weft/io/any_stream.hpp>

namespace weft::detail {

/// Writes a buffer that outlives its callers' calls, and erases from it exactly what `sink` has
/// taken, whatever is thrown. So a failure's `progress_of` is zero.
task<> write_out(std::string& bytes, io::any_stream& sink);

}  // namespace weft::detail
