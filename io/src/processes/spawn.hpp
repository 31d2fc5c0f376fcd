#pragma once

#include <array>
#include <memory>
#include <optional>

#include <weft/io/process.hpp>

namespace weft::detail {

/// In the order of their descriptors, and of `process_options`.
inline constexpr std::array<const char*, 3> child_stream_names{"input", "output", "error"};

/// This side's ends.
using child_pipes = std::array<std::optional<io::descriptor>, 3>;

/// Starts a child, and adds its pipes to `pipes`. If this throws, no child is left.
std::shared_ptr<child_process> spawn_child(const command_settings& settings,
                                           io::process_options options, child_pipes& pipes);

}  // namespace weft::detail
