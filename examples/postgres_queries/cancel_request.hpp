#pragma once

#include <libpq-fe.h>

#include <memory>

#include <weft/weft.hpp>

namespace postgres {

/// Asks the server to cancel what `target` is running, until `has_ended` is set. Once this returns,
/// no request is under way that could hit a later statement. If it is cancelled, one may be.
weft::task<> cancel_until(weft::event& has_ended, std::shared_ptr<PGcancel> target);

}  // namespace postgres
