#pragma once

#include <functional>

namespace weft::detail {

class executor_core;

/// The executors of the process.
namespace registry {

void add(executor_core& core) noexcept;
void remove(executor_core& core) noexcept;

/// One walk runs at a time. The executor that it visits is not destroyed meanwhile, but others may
/// come and go, so that a slow visit holds up no `sync_wait`.
void for_each(const std::function<void(executor_core&)>& visit);

}  // namespace registry

}  // namespace weft::detail
