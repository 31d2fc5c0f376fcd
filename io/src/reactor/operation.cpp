#include "reactor/operation.hpp"

#include <cerrno>

#include "descriptor_state.hpp"
#include "reactor/reactor.hpp"

namespace weft::detail {

io_operation::io_operation(const io_request& wanted) noexcept
    : wait(is_file_work(wanted.code) ? wait_source::outside_work : wait_source::outside_event,
           if_stopped::start_and_abort),
      request(wanted) {}

io_operation::~io_operation() {
  if (reactor_ == nullptr) return;
  if (request.descriptor != nullptr) request.descriptor->remove(*this);
  if (is_stopping()) reactor_->withdraw(*this);
}

bool io_operation::start() {
  result = -ECANCELED;
  if (is_stopping()) return false;
  reactor& serving = reactor::current();
  if (request.descriptor != nullptr && !request.descriptor->add(*this)) return false;
  reactor_ = &serving;
  return serving.start(*this);
}

void io_operation::abort(stop_batch& /*stops*/) noexcept { reactor_->post(*this); }

}  // namespace weft::detail
