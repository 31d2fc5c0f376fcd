#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include <weft/coro/task.hpp>
#include <weft/executor.hpp>

#include "echo_client.hpp"
#include "harness.hpp"

namespace bench {

/// Does one operation for each number below `count`, and gives the sum of the numbers.
using workload = std::function<weft::task<std::int64_t>(weft::executor& pool, std::int64_t count)>;

// Both give nanoseconds for each operation. They make a pool, warm it up with a tenth of `count`,
// and time one task from its spawn to its result.

contender on_weft(workload work, std::int64_t count, std::string name = "weft",
                  int threads = workers);
/// `work` is a name from tokio_peer/main.rs.
contender on_tokio(std::string work, std::int64_t count, std::string name = "tokio");

echo_server tokio_echo_server(int threads);

comparison beside_tokio(std::string name, workload work, std::string tokio_work,
                        std::int64_t count);

}  // namespace bench
