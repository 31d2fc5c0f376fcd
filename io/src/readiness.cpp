#include <cerrno>

#include <weft/io/readiness.hpp>

#include "reactor/borrowed_fd.hpp"
#include "single_step.hpp"

namespace weft::detail {
namespace {

template <opcode Code>
class borrowing_step {
 public:
  explicit borrowing_step(int fd) noexcept : fd_(fd) {}

  status begin() noexcept { return check(fd_.begin()); }

  [[nodiscard]] io_request next() noexcept {
    return {.code = Code, .fd = fd_.number(), .name = call, .data = &fd_};
  }

  status check(int result) const noexcept {
    if (result >= 0) return {};
    // The library may have closed its socket first, and then cancelled the wait.
    if (result == -ECANCELED || stop_requested()) return status::cancelled();
    return status::of([&] {
      return std::system_error(code_of(result), describe_call(call, descriptor_name(fd_.number())));
    });
  }

  static void take(int /*result*/) noexcept {}

 private:
  static constexpr const char* call =
      Code == opcode::await_readable ? "wait_readable" : "wait_writable";

  borrowed_fd fd_;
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
