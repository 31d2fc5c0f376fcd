#include <cstdio>
#include <exception>
#include <utility>

#include <weft/coro/cancellation.hpp>
#include <weft/coro/detail/kept_child.hpp>
#include <weft/coro/scope.hpp>

namespace weft::detail {
namespace {

/// For a thread that has no executor, and so no `on_error`.
void print_unseen(const std::exception_ptr& error) noexcept {
  constexpr const char* format = "weft: a generator was dropped with an error in it: %s\n";
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& known) {
    std::fprintf(stderr, format, known.what());
  } catch (...) {
    std::fprintf(stderr, format, "not a std::exception");
  }
}

}  // namespace

status kept_child::end_wait::settle() noexcept {
  status waited = queued_wait::settle();
  return waited.ok() ? child_.take_status() : std::move(waited);
}

kept_child::~kept_child() {
  if (this_thread.home != nullptr) {
    drop_failure(take_status());
  } else if (must_be_seen(status_.error())) {
    print_unseen(status_.error());
  }
}

void kept_child::start(std::shared_ptr<kept_child> self, scope& children, task<> work,
                       std::stop_token stop) {
  children.spawn(run(std::move(self), with_stop_token(std::move(work), std::move(stop))));
}

task<> kept_child::run(std::shared_ptr<kept_child> self, task<> work) {
  self->status_ = co_await try_await(work);
  wake_list woken;
  const brief_lock_guard lock(self->queue_);
  self->has_ended_ = true;
  self->queue_.wake_all(woken);
}

}  // namespace weft::detail
