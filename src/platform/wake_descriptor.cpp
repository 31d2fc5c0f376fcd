#include "platform/wake_descriptor.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <system_error>
#include <utility>

namespace weft::detail {
namespace {

int succeeded(int result, const char* call) {
  if (result >= 0) return result;
  throw std::system_error(-result, std::system_category(), std::string("weft: run_loop: ") + call);
}

unique_fd own_descriptor(int returned, const char* call) {
  return unique_fd(succeeded(above_standard_streams(result_of(returned)), call));
}

timespec as_timespec(std::chrono::nanoseconds time) noexcept {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  return {.tv_sec = seconds.count(), .tv_nsec = (time - seconds).count()};
}

}  // namespace

wake_descriptor::wake_descriptor()
    : epoll_(own_descriptor(::epoll_create1(EPOLL_CLOEXEC), "epoll_create")),
      event_(own_descriptor(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")),
      timer_(own_descriptor(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "timerfd_create")) {
  add(event_.get());
  add(timer_.get());
}

// NOLINTBEGIN(readability-make-member-function-const): the kernel's objects change.

void wake_descriptor::add(int fd) {
  epoll_event event{.events = EPOLLIN, .data = {}};
  succeeded(result_of(::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event)), "epoll_ctl");
}

void wake_descriptor::signal() noexcept { ::eventfd_write(event_.get(), 1); }

// NOLINTEND(readability-make-member-function-const)

void wake_descriptor::reset(time_point deadline) noexcept {
  eventfd_t count = 0;
  ::eventfd_read(event_.get(), &count);
  if (std::exchange(deadline_, deadline) == deadline) return;
  itimerspec setting{};  // Zero disarms. Any setting also takes back an expiry.
  if (deadline != time_point::max()) {
    setting.it_value = as_timespec(std::max(deadline.time_since_epoch(), time_point::duration(1)));
  }
  ::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

void wake_descriptor::wait(time_point limit) const noexcept {
  const time_point now = std::chrono::steady_clock::now();
  const timespec longest = as_timespec(std::max(limit, now) - now);
  pollfd watched{.fd = get(), .events = POLLIN, .revents = 0};
  ::ppoll(&watched, 1, limit == time_point::max() ? nullptr : &longest, nullptr);
}

}  // namespace weft::detail
