#include "reactor/operation.hpp"

#include <cerrno>

#include <weft/coro/detail/select_wait.hpp>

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

bool io_operation::try_now() {
  reactor::current();  // A backend that cannot be had is an error of the first call, ready or not.
  if (is_file_work(request.code)) {
    // A file is always ready, as for poll(), though its operation takes time.
    if (selection() != nullptr) static_cast<void>(try_claim());
    return false;
  }
  const bool is_closed = request.descriptor != nullptr && request.descriptor->is_closed();
  if ((request.poll_first && !has_rivals()) || is_closed || stop_requested()) return false;
  result = perform(request);
  request.poll_first = true;
  return result != -EAGAIN;
}

bool io_operation::start() {
  result = -ECANCELED;
  if (is_stopping()) return false;
  reactor& serving = reactor::current();
  if (request.descriptor != nullptr && !request.descriptor->add(*this)) return false;
  reactor_ = &serving;
  serving.start(*this);
  return true;
}

void io_operation::abort(stop_batch& /*stops*/) noexcept { reactor_->abort(*this); }

int io_operation::perform_when_ready() noexcept {
  select_wait* const choice = selection();
  if (choice == nullptr) return perform(request);
  int outcome = -ECANCELED;  // It stays so if another arm has won.
  choice->choose_if(*this, [&] {
    outcome = perform(request);
    return outcome != -EAGAIN;
  });
  return outcome;
}

}  // namespace weft::detail
