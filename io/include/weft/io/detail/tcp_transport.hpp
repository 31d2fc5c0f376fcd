#pragma once

// For a protocol that runs over any stream, and has more to do if that is a TCP connection.

#include <optional>

#include <weft/io/detail/stream_state.hpp>
#include <weft/io/endpoint.hpp>

namespace weft::detail {

std::optional<io::endpoint> tcp_peer_of(const stream_state* transport) noexcept;

/// Whether it is an open TCP connection whose peer has yet to acknowledge some of its output.
bool has_undelivered_output(stream_state* transport) noexcept;

/// Sets TCP_NODELAY. It does nothing to any other stream, or to one that is closed.
void try_set_no_delay(stream_state* transport) noexcept;

}  // namespace weft::detail
