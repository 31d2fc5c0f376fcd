#include <cstring>
#include <exception>
#include <typeinfo>

#include <weft/coro/detail/status.hpp>
#include <weft/coro/errors.hpp>

namespace weft::detail {

// libstdc++'s ABI fixes both steps: an exception_ptr is the address of the thrown object, and
// __do_catch is what its unwinder calls to match a handler.
const void* find_exception(const std::exception_ptr& error, const std::type_info& type) noexcept {
  if (!error) return nullptr;
  void* object = nullptr;
  static_assert(sizeof error == sizeof object);
  std::memcpy(static_cast<void*>(&object), static_cast<const void*>(&error), sizeof object);
  return type.__do_catch(error.__cxa_exception_type(), &object, 1) ? object : nullptr;
}

bool is_cancellation(const std::exception_ptr& error) noexcept {
  return exception_cast<cancelled_error>(error) != nullptr;
}

std::exception_ptr status::take_exception() noexcept {
  return error_ ? take_error() : of([] { return cancelled_error(); }).take_error();
}

void status::raise() {
  if (error_) std::rethrow_exception(take_error());
  throw cancelled_error();
}

}  // namespace weft::detail
