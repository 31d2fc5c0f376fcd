#pragma once

#include "echo_client.hpp"
#include "harness.hpp"

namespace bench {

echo_server weft_echo_server(int threads);

/// Each thread runs an `io_context` of its own, and they take connections in turn.
echo_server asio_echo_server(int threads);
/// All threads run one `io_context`.
echo_server asio_shared_echo_server(int threads);

void add_echo(suite& all);

}  // namespace bench
