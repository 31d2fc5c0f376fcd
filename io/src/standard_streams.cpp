#include "standard_streams.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>

namespace weft::detail {
namespace {

bool is_any_standard_stream_closed() noexcept {
  std::array<pollfd, 3> streams{
      {{STDIN_FILENO, 0, 0}, {STDOUT_FILENO, 0, 0}, {STDERR_FILENO, 0, 0}}};
  return ::poll(streams.data(), streams.size(), 0) < 0 ||
         std::ranges::count(streams, POLLNVAL, &pollfd::revents) > 0;
}

}  // namespace

std::pair<unique_fd, unique_fd> above_standard_streams(std::array<int, 2> ends,
                                                       std::string_view call) {
  std::pair moved(unique_fd(above_standard_streams(ends[0])),
                  unique_fd(above_standard_streams(ends[1])));
  check_result(std::min(moved.first.get(), moved.second.get()), call);
  return moved;
}

spare_number::spare_number() noexcept {
  if (is_any_standard_stream_closed()) {
    reserved_.emplace(above_standard_streams(result_of(::eventfd(0, EFD_CLOEXEC))));
  }
}

int spare_number::error() const noexcept {
  return reserved_.has_value() ? std::min(reserved_->get(), 0) : 0;
}

int spare_number::place(int result) noexcept {
  if (!reserved_.has_value() || !is_standard_stream(result)) return above_standard_streams(result);
  const unique_fd low(result);
  const int moved = result_of(::dup3(low.get(), reserved_->get(), O_CLOEXEC));
  return moved < 0 ? moved : reserved_->release();
}

}  // namespace weft::detail
