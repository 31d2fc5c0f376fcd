#include <fcntl.h>

#include <array>
#include <memory>
#include <string>
#include <utility>

#include <weft/io/descriptor.hpp>

#include "single_step.hpp"

namespace weft::detail {
namespace {

io::descriptor make_descriptor(unique_fd fd, std::string name) {
  return handle_access::make<io::descriptor>(
      descriptor_state::share(std::move(fd), descriptor_kind::pipe, std::move(name)));
}

template <opcode Code>
class readiness_step : public descriptor_use {
 public:
  readiness_step(descriptor_state* state, std::span<std::byte> /*room*/) noexcept
      : descriptor_use(state, Code == opcode::await_readable ? "wait_readable" : "wait_writable") {}

  [[nodiscard]] io_request next() const noexcept { return request(Code); }
  static void take(int /*result*/) noexcept {}
};

}  // namespace
}  // namespace weft::detail

namespace weft::io {

descriptor descriptor::adopt(int fd) {
  std::string name = detail::descriptor_name(fd);
  detail::check_call(::fcntl(fd, F_GETFD), "adopt", name);
  return detail::handle_access::make<descriptor>(std::make_shared<detail::descriptor_state>(
      fd, detail::descriptor_kind::pipe, std::move(name)));
}

descriptor descriptor::duplicate(int fd) {
  std::string name = detail::descriptor_name(fd);
  detail::unique_fd copy(detail::check_call(::fcntl(fd, F_DUPFD_CLOEXEC, 0), "duplicate", name));
  return detail::make_descriptor(std::move(copy), std::move(name));
}

std::pair<descriptor, descriptor> descriptor::pipe() {
  std::array<int, 2> ends{};
  detail::check_call(::pipe2(ends.data(), O_CLOEXEC), "pipe");
  detail::unique_fd reading(ends[0]);
  detail::unique_fd writing(ends[1]);
  return {detail::make_descriptor(std::move(reading), "a pipe"),
          detail::make_descriptor(std::move(writing), "a pipe")};
}

detail::io_task<void> descriptor::wait_readable() {
  return detail::selectable_step<detail::readiness_step<detail::opcode::await_readable>>(state());
}

detail::io_task<void> descriptor::wait_writable() {
  return detail::selectable_step<detail::readiness_step<detail::opcode::await_writable>>(state());
}

}  // namespace weft::io
