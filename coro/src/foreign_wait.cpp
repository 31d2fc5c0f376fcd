#include <coroutine>
#include <exception>

#include <weft/coro/detail/foreign_wait.hpp>

namespace weft::detail {
namespace {

struct proxy {
  // NOLINTBEGIN(readability-convert-member-functions-to-static): the language calls them.
  struct promise_type {
    proxy get_return_object() noexcept {
      return {std::coroutine_handle<promise_type>::from_promise(*this)};
    }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() noexcept {}
    void unhandled_exception() noexcept { std::terminate(); }
  };
  // NOLINTEND(readability-convert-member-functions-to-static)

  std::coroutine_handle<> handle;
};

proxy complete_when_resumed(wait& waiting) {
  waiting.complete();
  co_return;
}

}  // namespace

bool foreign_wait::start() {
  const std::coroutine_handle<> handle = complete_when_resumed(*this).handle;
  std::coroutine_handle<> next;
  try {
    next = suspend_foreign(handle);
  } catch (...) {
    handle.destroy();
    throw;
  }
  next.resume();
  return true;
}

}  // namespace weft::detail
