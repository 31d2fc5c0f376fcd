#include <fcntl.h>

#include <array>
#include <memory>
#include <string>
#include <utility>

#include <weft/io/descriptor.hpp>

#include "descriptor_state.hpp"

namespace weft::detail {
namespace {

io::descriptor make_descriptor(unique_fd fd, std::string name) {
  return handle_access::make<io::descriptor>(
      descriptor_state::share(std::move(fd), descriptor_kind::pipe, std::move(name)));
}

task<> await_readiness(shared_descriptor state, opcode code, const char* call) {
  const descriptor_use use(state, call);
  const int result = co_await io_call(use.request(code));
  use.check(result);
}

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

task<> descriptor::wait_readable() {
  return detail::await_readiness(state(), detail::opcode::await_readable, "wait_readable");
}

task<> descriptor::wait_writable() {
  return detail::await_readiness(state(), detail::opcode::await_writable, "wait_writable");
}

}  // namespace weft::io
