#pragma once

// Boost.Asio, and all that is built on it, with weft's tasks, executors and streams.

#include <weft/asio/async_spawn.hpp>
#include <weft/asio/executor.hpp>
#include <weft/asio/stream.hpp>
#include <weft/asio/use_task.hpp>
