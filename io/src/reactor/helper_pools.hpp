#pragma once

#include <memory>

#include <weft/thread_pool.hpp>

namespace weft::detail {

/// Threads for the calls that can only block. They start on demand and leave when idle.
struct helper_pools {
  helper_pools();

  /// The one instance that all reactors share. It ends with the last of them.
  static std::shared_ptr<helper_pools> share();

  // Apart, so that a silent name server holds up no file.
  thread_pool files;
  thread_pool names;
};

}  // namespace weft::detail
