#include "curl_client.hpp"

#include <chrono>
#include <new>
#include <stdexcept>
#include <utility>

namespace example {
namespace {

void check(CURLMcode code) {
  if (code != CURLM_OK) throw std::runtime_error(curl_multi_strerror(code));
}

weft::task<> until_stopped(weft::task<> child, std::stop_token stop) {
  try {
    co_await weft::with_stop_token(std::move(child), std::move(stop));
  } catch (const weft::cancelled_error&) {
    co_return;  // Thrown on, it would cancel the whole scope.
  }
}

}  // namespace

curl_client::curl_client(long cached_connections) {
  if (multi_ == nullptr) throw std::bad_alloc();
  // By default the cache shrinks whenever few transfers are running, as between two bursts.
  curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, cached_connections);
  curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, on_socket);
  curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
  curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, on_timer);
  curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
}

curl_client::~curl_client() { curl_multi_cleanup(multi_); }

weft::task<> curl_client::run(weft::task<> work) {
  const auto body = [&](weft::scope& scope) -> weft::task<> {
    scope_ = &scope;
    co_await std::move(work);
    scope.cancel();
  };
  try {
    co_await weft::with_scope(body);
  } catch (...) {
    scope_ = nullptr;
    throw;
  }
  scope_ = nullptr;
}

weft::task<CURLcode> curl_client::perform(CURL* easy) {
  return weft::from_callback<CURLcode>([this, easy](weft::promise<CURLcode>& done) {
    const std::scoped_lock lock(mutex_);
    if (scope_ == nullptr) throw std::logic_error("curl_client: call perform inside run");
    curl_easy_setopt(easy, CURLOPT_PRIVATE, &done);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    // Or else removing the handle blocks this thread until its name lookup has ended.
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    check(curl_multi_add_handle(multi_, easy));
    return [this, easy] {
      const std::scoped_lock cancelling(mutex_);
      curl_multi_remove_handle(multi_, easy);
      return true;  // libcurl reports nothing more on it.
    };
  });
}

int curl_client::on_socket(CURL*, curl_socket_t fd, int wanted, void* client, void*) try {
  curl_client& self = *static_cast<curl_client*>(client);
  // libcurl calls before it closes a socket, so no task is left to watch a reused number.
  if (auto old = self.sockets_.extract(fd)) old.mapped().request_stop();
  if (wanted == CURL_POLL_REMOVE) return 0;
  const std::stop_source& stop = self.sockets_[fd];
  if ((wanted & CURL_POLL_IN) != 0) self.start(self.watch(fd, CURL_CSELECT_IN), stop);
  if ((wanted & CURL_POLL_OUT) != 0) self.start(self.watch(fd, CURL_CSELECT_OUT), stop);
  return 0;
} catch (const std::bad_alloc&) {
  return -1;
}

int curl_client::on_timer(CURLM*, long milliseconds, void* client) try {
  curl_client& self = *static_cast<curl_client*>(client);
  std::exchange(self.timer_, {}).request_stop();
  if (milliseconds >= 0) self.start(self.expire(milliseconds), self.timer_);
  return 0;
} catch (const std::bad_alloc&) {
  return -1;
}

void curl_client::start(weft::task<> child, const std::stop_source& stop) {
  if (scope_ != nullptr) scope_->spawn(until_stopped(std::move(child), stop.get_token()));
}

weft::task<> curl_client::watch(curl_socket_t fd, int event) {
  const auto wait = event == CURL_CSELECT_IN ? weft::io::wait_readable : weft::io::wait_writable;
  for (;;) {
    co_await wait(fd);
    act(fd, event);
  }
}

weft::task<> curl_client::expire(long milliseconds) {
  co_await weft::sleep_for(std::chrono::milliseconds(milliseconds));
  act(CURL_SOCKET_TIMEOUT, 0);
}

/// A wait may have succeeded just before it was stopped. libcurl takes no harm from the stale
/// event.
void curl_client::act(curl_socket_t fd, int event) {
  const std::scoped_lock lock(mutex_);
  int count = 0;
  check(curl_multi_socket_action(multi_, fd, event, &count));
  while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
    const CURLcode result = message->data.result;  // The removal frees the message.
    void* done = nullptr;
    curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &done);
    curl_multi_remove_handle(multi_, message->easy_handle);
    static_cast<weft::promise<CURLcode>*>(done)->set_value(result);
  }
}

}  // namespace example
