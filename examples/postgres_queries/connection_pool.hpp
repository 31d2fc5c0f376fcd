#pragma once

#include <utility>

#include <weft/weft.hpp>

#include "connection.hpp"

namespace postgres {

/// Up to `size` connections, opened as they are needed, for tasks on any threads. It must outlive
/// its leases.
class connection_pool {
 public:
  /// The sole use of a connection. One that ends inside a transaction closes the connection, which
  /// rolls back. Other state of the session, such as that of SET, passes to the next user.
  class lease {
   public:
    lease(lease&&) noexcept = default;
    ~lease();

    connection* operator->() noexcept { return &connection_; }

   private:
    friend connection_pool;
    lease(connection_pool& pool, weft::semaphore::guard permit, connection lent) noexcept
        : pool_(pool), permit_(std::move(permit)), connection_(std::move(lent)) {}

    connection_pool& pool_;
    weft::semaphore::guard permit_;  // Given back last, once the connection is idle or closed.
    connection connection_;
  };

  connection_pool(connection_options options, int size);

  /// Waits for its turn. Throws `error` if it needs a new connection and cannot open one.
  ///
  /// Resumes on: the caller's executor.
  /// Cancellation: throws `cancelled_error`, and holds nothing.
  weft::task<lease> acquire();

 private:
  const connection_options options_;
  weft::semaphore permits_;
  weft::channel<connection> idle_;
};

}  // namespace postgres
