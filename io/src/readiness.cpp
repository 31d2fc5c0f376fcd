#include <cerrno>

#include <weft/io/readiness.hpp>

#include "single_step.hpp"

namespace weft::detail {
namespace {

template <opcode Code>
class borrowing_step {
 public:
  explicit borrowing_step(int fd) noexcept : fd_(fd) {}

  status begin() noexcept { return check(identify(fd_, file_)); }

  [[nodiscard]] io_request next() noexcept {
    return {.code = Code, .fd = fd_, .name = call, .data = &file_};
  }

  status check(int result) const noexcept {
    if (result >= 0) return {};
    // A library may close its socket as soon as it has asked for the wait to be cancelled.
    if (result == -ECANCELED || stop_requested()) return status::cancelled();
    return status::of([&] {
      return std::system_error(code_of(result), describe_call(call, descriptor_name(fd_)));
    });
  }

  static void take(int /*result*/) noexcept {}

 private:
  static constexpr const char* call =
      Code == opcode::await_readable ? "wait_readable" : "wait_writable";

  int fd_;
  file_id file_{};
};

}  // namespace
}  // namespace weft::detail

namespace weft::io {

detail::io_task<void> wait_readable(int fd) {
  return detail::selectable_step<detail::borrowing_step<detail::opcode::await_readable>>(fd);
}

detail::io_task<void> wait_writable(int fd) {
  return detail::selectable_step<detail::borrowing_step<detail::opcode::await_writable>>(fd);
}

}  // namespace weft::io
