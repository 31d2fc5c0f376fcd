#include <stdexcept>

#include <weft/coro/channel.hpp>
#include <weft/coro/detail/select_arm.hpp>
#include <weft/coro/detail/selectable_task.hpp>

namespace weft::detail {

bool stop_token_wait::start() {
  callback_.emplace(token_, on_stop{this});
  return true;
}

void stop_token_wait::on_stop::operator()() const noexcept {
  if (waiting->try_claim()) waiting->complete();
}

void throw_sent_twice() {
  throw std::logic_error(
      "weft: this send has won a select already, and its value is gone. Call send again.");
}

void throw_not_selectable() {
  throw std::logic_error(
      "weft: this variable was assigned another task, which select cannot undo. Use when_any.");
}

}  // namespace weft::detail
