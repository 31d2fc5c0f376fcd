#include <cmath>
#include <stdexcept>

#include <weft/coro/detail/thread_state.hpp>
#include <weft/coro/duration.hpp>

namespace weft {

using std::chrono::nanoseconds;

time_point now() noexcept {
  const detail::scheduler* const home = detail::this_thread.home;
  return home != nullptr ? home->now() : std::chrono::steady_clock::now();
}

nanoseconds detail::round_up_and_clamp(long double count) {
  if (std::isnan(count)) throw std::invalid_argument("weft: a duration is not a number (NaN)");
  if (count >= static_cast<long double>(nanoseconds::max().count())) return nanoseconds::max();
  if (count <= static_cast<long double>(nanoseconds::min().count())) return nanoseconds::min();
  return nanoseconds(static_cast<nanoseconds::rep>(std::ceil(count)));
}

time_point detail::after(time_point from, nanoseconds delay) noexcept {
  nanoseconds::rep sum = 0;
  if (__builtin_add_overflow(from.time_since_epoch().count(), delay.count(), &sum)) {
    return delay.count() > 0 ? time_point::max() : time_point::min();
  }
  return time_point(nanoseconds(sum));
}

}  // namespace weft
