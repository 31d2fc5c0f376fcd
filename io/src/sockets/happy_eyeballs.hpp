#pragma once

// Racing the addresses of one host, as sections 4 and 5 of RFC 8305 say.
//
// Section 3, a lookup for each family, is left out. Asked for a family that /etc/hosts does not
// list, `getaddrinfo` goes on to DNS, whose answer could then beat the address that was pinned.

#include <chrono>
#include <span>
#include <vector>

#include <weft/coro/task.hpp>
#include <weft/io/tcp.hpp>

namespace weft::detail {

/// The RFC's floor for the time between two attempts that are in flight together.
inline constexpr std::chrono::milliseconds least_attempt_delay(10);

struct failed_attempt {
  io::endpoint remote;
  int result = 0;  ///< A negative `errno`.
};

/// The socket that connected first. If none did it is null, and `failures` has at least one more
/// entry, in the order in which they failed.
task<shared_descriptor> race_connections(std::span<const io::endpoint> candidates,
                                         io::tcp_connect_options options,
                                         std::vector<failed_attempt>& failures);

}  // namespace weft::detail
