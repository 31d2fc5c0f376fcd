#pragma once

#include <functional>
#include <memory>
#include <ostream>

#include <weft/run_loop.hpp>

namespace weft::testing::run_loop_tests {

/// Another library's event loop, which polls a `run_loop` as the manual says to.
class host_loop {
 public:
  host_loop(const host_loop&) = delete;
  host_loop& operator=(const host_loop&) = delete;
  virtual ~host_loop() = default;

  /// Runs until `done()`. A task may call it too, as a modal dialog does.
  virtual void run_until(const std::function<bool()>& done) = 0;
  /// Has that library call `callback` once, from a timer of its own.
  virtual void call_soon(std::function<void()> callback) = 0;

  [[nodiscard]] int poll_count() const { return poll_count_; }

 protected:
  explicit host_loop(run_loop& guest) : guest_(guest) {}

  void poll_guest() {
    ++poll_count_;
    guest_.poll();
  }
  [[nodiscard]] int guest_fd() const { return guest_.native_handle(); }

 private:
  run_loop& guest_;
  int poll_count_ = 0;
};

struct host_kind {
  const char* name;
  std::unique_ptr<host_loop> (*make)(run_loop& guest);

  friend std::ostream& operator<<(std::ostream& out, const host_kind& kind) {
    return out << kind.name;
  }
};

std::unique_ptr<host_loop> make_glib_host(run_loop& guest);
std::unique_ptr<host_loop> make_libuv_host(run_loop& guest);

/// Whether its descriptor is readable at this moment.
bool has_work(const run_loop& loop);
/// Polls for as long as it is.
void poll_until_idle(run_loop& loop);

}  // namespace weft::testing::run_loop_tests
