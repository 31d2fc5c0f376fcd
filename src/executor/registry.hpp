#pragma once

#include <functional>

namespace weft::detail {

class executor_core;

/// The executors of the process.
namespace registry {

void add(executor_core& core) noexcept;
void remove(executor_core& core) noexcept;

/// No executor is destroyed meanwhile.
void for_each(const std::function<void(executor_core&)>& visit);

}  // namespace registry

}  // namespace weft::detail
