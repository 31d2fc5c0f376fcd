#include "reactor/readiness_set.hpp"

#include <sys/epoll.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <limits>
#include <new>
#include <span>

#include "reactor/borrowed_fd.hpp"
#include "reactor/timeout.hpp"
#include "standard_streams.hpp"

namespace weft::detail {
namespace {

constexpr int wake_mark = -1;
constexpr std::size_t events_per_call = 128;

std::uint32_t interest_of(const io_operation& waiting) noexcept {
  return is_output(waiting.request.code) ? EPOLLOUT : EPOLLIN;
}

int wait_for_events(int epoll, std::span<epoll_event> events,
                    std::optional<std::chrono::nanoseconds> timeout) noexcept {
  const auto room = static_cast<int>(events.size());
  if (!timeout.has_value()) return ::epoll_wait(epoll, events.data(), room, -1);
  if (timeout->count() > 0) {
    const __kernel_timespec exact = to_timespec(*timeout);
    const int count =
        result_of(::syscall(SYS_epoll_pwait2, epoll, events.data(), room, &exact, nullptr, 0));
    // A sandbox that forbids io_uring may well predate this call too.
    if (count != -ENOSYS && count != -EPERM) return count;
  }
  const std::int64_t milliseconds = std::chrono::ceil<std::chrono::milliseconds>(*timeout).count();
  return ::epoll_wait(
      epoll, events.data(), room,
      static_cast<int>(std::min<std::int64_t>(milliseconds, std::numeric_limits<int>::max())));
}

}  // namespace

readiness_set::readiness_set()
    : epoll_(check_result(above_standard_streams(result_of(::epoll_create1(EPOLL_CLOEXEC))),
                          "epoll_create")) {}

// NOLINTNEXTLINE(readability-make-member-function-const): the kernel's set changes.
void readiness_set::add_wake_fd(int fd) {
  epoll_event event{.events = EPOLLIN, .data = {.fd = wake_mark}};
  check_call(::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
}

void readiness_set::add(io_operation& fresh, operation_list& ended) noexcept {
  const int fd = fresh.request.fd;
  try {
    if (std::cmp_greater_equal(fd, by_fd_.size())) by_fd_.resize(static_cast<std::size_t>(fd) + 1);
  } catch (const std::bad_alloc&) {
    fresh.result = -ENOMEM;
    ended.push_back(fresh);
    return;
  }
  int armed = arm(EPOLL_CTL_MOD, fresh, interests_in(fd) | interest_of(fresh));
  if (armed < 0 && armed != -ECANCELED) end_all(fd, -EBADF, ended);
  if (armed == -ENOENT) armed = arm(EPOLL_CTL_ADD, fresh, interest_of(fresh));
  waiting_on(fd).push_back(fresh);
  ++size_;
  if (armed < 0) end(fresh, armed, ended);
}

void readiness_set::remove(io_operation& waiting) noexcept {
  waiting_on(waiting.request.fd).remove(waiting);
  --size_;
}

void readiness_set::end(io_operation& over, int result, operation_list& ended) noexcept {
  remove(over);
  over.result = result;
  ended.push_back(over);
}

void readiness_set::end_all(int fd, int result, operation_list& ended) noexcept {
  while (io_operation* const over = waiting_on(fd).front()) end(*over, result, ended);
}

std::uint32_t readiness_set::interests_in(int fd) noexcept {
  std::uint32_t events = 0;
  const operation_list& waiting = waiting_on(fd);
  for (const io_operation* each = waiting.front(); each != nullptr; each = waiting.next(*each)) {
    events |= interest_of(*each);
  }
  return events;
}

// NOLINTNEXTLINE(readability-make-member-function-const): the kernel's set changes.
int readiness_set::arm(int how, const io_operation& waiting, std::uint32_t events) noexcept {
  const int fd = waiting.request.fd;
  epoll_event event{.events = events | EPOLLONESHOT, .data = {.fd = fd}};
  const auto control = [&] { return result_of(::epoll_ctl(epoll_.get(), how, fd, &event)); };
  borrowed_fd* const borrowed = borrowed_by(waiting.request);
  return borrowed != nullptr ? borrowed->use(control) : control();
}

void readiness_set::rearm(int fd, std::uint32_t events, operation_list& ended) noexcept {
  while (io_operation* const first = waiting_on(fd).front()) {
    const int armed = arm(EPOLL_CTL_MOD, *first, events);
    if (armed == 0) return;
    end(*first, armed == -ECANCELED ? armed : -EBADF, ended);
  }
}

bool readiness_set::collect(std::optional<std::chrono::nanoseconds> timeout,
                            operation_list& ended) noexcept {
  std::array<epoll_event, events_per_call> events;
  const int count = std::max(wait_for_events(epoll_.get(), events, timeout), 0);  // Only EINTR.
  bool woken = false;
  for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(count))) {
    if (event.data.fd == wake_mark) {
      woken = true;
    } else {
      serve(event.data.fd, event.events, ended);
    }
  }
  return woken;
}

void readiness_set::serve(int fd, std::uint32_t events, operation_list& ended) noexcept {
  const operation_list& waiting = waiting_on(fd);
  if (waiting.empty()) return;
  // The event may come from a file that has lost the number, and lives on in a duplicate.
  if (borrowed_by(waiting.front()->request) != nullptr) rearm(fd, 0, ended);
  for (io_operation* next = waiting.front(); next != nullptr;) {
    io_operation& each = *std::exchange(next, waiting.next(*next));
    if ((events & (interest_of(each) | EPOLLERR | EPOLLHUP)) == 0) continue;
    const int result = each.perform_when_ready();
    if (result != -EAGAIN) end(each, result, ended);
  }
  rearm(fd, interests_in(fd), ended);
}

}  // namespace weft::detail
