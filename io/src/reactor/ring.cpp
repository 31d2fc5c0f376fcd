#include "reactor/ring.hpp"

#include <array>
#include <atomic>
#include <utility>

#include "standard_streams.hpp"
#include "system.hpp"

namespace weft::detail {
namespace {

constexpr unsigned fewest_entries = 8;
/// Far more operations wait in the kernel than are submitted at once.
constexpr unsigned completions_per_entry = 8;
/// The kernel's own threads for one ring: for files, and for all else.
constexpr std::array<unsigned, 2> most_kernel_workers{4, 16};

/// A new ring may get the addresses of an old one. The kernel orders the two, but liburing maps
/// them with raw system calls, which ThreadSanitizer does not see. This states the same order.
constinit std::atomic<unsigned> rings_torn_down{0};

unsigned flags_of(ring_mode mode) noexcept {
  constexpr unsigned modern = IORING_SETUP_SUBMIT_ALL | IORING_SETUP_TASKRUN_FLAG;
  switch (mode) {
    case ring_mode::defer:
      return modern | IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN;
    case ring_mode::coop:
      return modern | IORING_SETUP_COOP_TASKRUN;
    case ring_mode::plain:
      break;
  }
  return 0;
}

}  // namespace

ring::ring(ring_options options) : io_uring{}, options_(options), mode_(options.best_mode) {
  for (unsigned entries = options.entries;;) {
    const int result = try_setup(entries);
    if (result == -ENOMEM && entries > fewest_entries) {
      entries /= 2;  // Some kernels charge rings to RLIMIT_MEMLOCK.
    } else if ((result == -EINVAL && mode_ != ring_mode::plain) || (result < 0 && is_disabled_)) {
      mode_ = mode_ == ring_mode::defer ? ring_mode::coop : ring_mode::plain;
    } else {
      check_result(result, "io_uring_setup");
      return;
    }
  }
}

int ring::try_setup(unsigned entries) noexcept {
  io_uring_params parameters{};
  is_disabled_ = options_.is_for_other_thread && mode_ == ring_mode::defer;
  parameters.flags =
      flags_of(mode_) | IORING_SETUP_CQSIZE | (is_disabled_ ? IORING_SETUP_R_DISABLED : 0);
  parameters.cq_entries = entries * completions_per_entry;
  const int made = io_uring_queue_init_params(entries, this, &parameters);
  if (made < 0) return made;
  static_cast<void>(rings_torn_down.load(std::memory_order_acquire));  // Pairs with tear_down().
  const int prepared = prepare();
  if (prepared < 0) tear_down();
  return prepared;
}

void ring::tear_down() noexcept {
  rings_torn_down.fetch_add(1, std::memory_order_release);  // Pairs with try_setup().
  io_uring_queue_exit(this);
}

void ring::tie_to_this_thread() noexcept {
  if (io_uring_register_ring_fd(this) == 1) ::close(std::exchange(ring_fd, -1));
}

int ring::prepare() noexcept {
  ring_fd = enter_ring_fd = above_standard_streams(ring_fd);
  if (ring_fd < 0) return std::exchange(ring_fd, -1);
  constexpr unsigned needed = IORING_FEAT_NODROP | IORING_FEAT_FAST_POLL | IORING_FEAT_EXT_ARG;
  if ((features & needed) != needed) return -ENOSYS;
  // An enabled ring works without either of these.
  std::array<unsigned, 2> workers = most_kernel_workers;
  const int limited = io_uring_register_iowq_max_workers(this, workers.data());
  io_uring_ring_dontfork(this);
  // A sandbox may allow a ring and forbid its use, or the call that enables it.
  const int used = io_uring_get_events(this);
  return is_disabled_ && used == -EBADFD ? limited : used;
}

void ring::enable() noexcept {
  // liburing 2.3 does not export io_uring_enable_rings.
  is_disabled_ = io_uring_register(static_cast<unsigned>(ring_fd), IORING_REGISTER_ENABLE_RINGS,
                                   nullptr, 0) < 0;
}

}  // namespace weft::detail
