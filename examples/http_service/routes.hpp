#pragma once

#include <chrono>

#include <weft/executor.hpp>

#include "message.hpp"

namespace http_service {

/// What the routes work with.
struct backend {
  weft::executor& workers;
  weft::executor& blocking_pool;
  std::chrono::milliseconds blocking_time;
};

weft::task<response> route(const request& asked, const backend& with);

}  // namespace http_service
