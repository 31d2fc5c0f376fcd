#include "hosts.hpp"

#include <glib-unix.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <uv.h>

#include <utility>

namespace weft::testing::run_loop_tests {
namespace {

class glib_host final : public host_loop {
 public:
  explicit glib_host(run_loop& guest) : host_loop(guest) {
    const GUnixFDSourceFunc on_readable = [](int /*fd*/, GIOCondition /*why*/, void* self) {
      static_cast<glib_host*>(self)->poll_guest();
      return gboolean{G_SOURCE_CONTINUE};
    };
    GSource* const source = g_unix_fd_source_new(guest_fd(), G_IO_IN);
    g_source_set_can_recurse(source, TRUE);
    attach(source, G_SOURCE_FUNC(on_readable));
  }
  glib_host(const glib_host&) = delete;
  glib_host& operator=(const glib_host&) = delete;
  ~glib_host() override { g_main_context_unref(context_); }

  void run_until(const std::function<bool()>& done) override {
    while (!done()) g_main_context_iteration(context_, TRUE);
  }

  void call_soon(std::function<void()> callback) override {
    callback_ = std::move(callback);
    attach(g_timeout_source_new(1), [](void* self) {
      std::exchange(static_cast<glib_host*>(self)->callback_, nullptr)();
      return gboolean{G_SOURCE_REMOVE};
    });
  }

 private:
  void attach(GSource* source, GSourceFunc callback) {
    g_source_set_callback(source, callback, this, nullptr);
    g_source_attach(source, context_);
    g_source_unref(source);
  }

  GMainContext* context_ = g_main_context_new();
  std::function<void()> callback_;
};

/// `uv_run` is not reentrant, so each level of nesting gets a loop of its own.
class libuv_host final : public host_loop {
 public:
  explicit libuv_host(run_loop& guest) : host_loop(guest) {}

  void run_until(const std::function<bool()>& done) override {
    uv_loop_t loop{};
    uv_poll_t watcher{};
    uv_timer_t timer{};
    ASSERT_EQ(uv_loop_init(&loop), 0);
    ASSERT_EQ(uv_poll_init(&loop, &watcher, guest_fd()), 0);
    uv_timer_init(&loop, &timer);
    loop.data = this;
    uv_poll_start(&watcher, UV_READABLE, [](uv_poll_t* ready, int /*status*/, int /*events*/) {
      static_cast<libuv_host*>(ready->loop->data)->poll_guest();
    });
    while (!done()) {
      if (callback_ && uv_timer_get_due_in(&timer) == 0) uv_timer_start(&timer, &on_timer, 1, 0);
      uv_run(&loop, UV_RUN_ONCE);
    }
    uv_close(reinterpret_cast<uv_handle_t*>(&watcher), nullptr);
    uv_close(reinterpret_cast<uv_handle_t*>(&timer), nullptr);
    uv_run(&loop, UV_RUN_DEFAULT);
    EXPECT_EQ(uv_loop_close(&loop), 0);
  }

  void call_soon(std::function<void()> callback) override { callback_ = std::move(callback); }

 private:
  static void on_timer(uv_timer_t* timer) {
    uv_stop(timer->loop);  // Timers run first, and `done` must be asked before the loop blocks.
    const auto callback =
        std::exchange(static_cast<libuv_host*>(timer->loop->data)->callback_, nullptr);
    if (callback) callback();
  }

  std::function<void()> callback_;
};

}  // namespace

std::unique_ptr<host_loop> make_glib_host(run_loop& guest) {
  return std::make_unique<glib_host>(guest);
}

std::unique_ptr<host_loop> make_libuv_host(run_loop& guest) {
  return std::make_unique<libuv_host>(guest);
}

bool has_work(const run_loop& loop) {
  pollfd watched{.fd = loop.native_handle(), .events = POLLIN, .revents = 0};
  return ::poll(&watched, 1, 0) == 1;
}

void poll_until_idle(run_loop& loop) {
  while (has_work(loop)) loop.poll();
}

}  // namespace weft::testing::run_loop_tests
