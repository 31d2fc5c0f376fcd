#pragma once

#include <curl/curl.h>

#include <map>
#include <mutex>
#include <stop_token>

#include <weft/io.hpp>

namespace example {

/// Runs libcurl's transfers on any weft executor. They share connections and a DNS cache.
class curl_client {
 public:
  /// An idle connection is kept for reuse while there are no more than `cached_connections` in all.
  explicit curl_client(long cached_connections = 16);
  ~curl_client();

  /// Awaits `work`, and meanwhile serves the transfers that it and its children perform.
  weft::task<> run(weft::task<> work);

  /// `curl_easy_perform` without a blocked thread, for use inside `run`. It sets the handle's
  /// `CURLOPT_PRIVATE`, `CURLOPT_NOSIGNAL` and `CURLOPT_QUICK_EXIT`. The handle's callbacks run on
  /// the executor of `run`, one at a time.
  ///
  /// Resumes on: the caller's executor.
  /// Cancellation: ends the transfer and throws `cancelled_error`. The handle can be used again.
  weft::task<CURLcode> perform(CURL* easy);

 private:
  // libcurl's callbacks. They must not call libcurl, so they only start and stop tasks.
  static int on_socket(CURL* easy, curl_socket_t fd, int wanted, void* client, void* assigned);
  static int on_timer(CURLM* multi, long milliseconds, void* client);

  void start(weft::task<> child, const std::stop_source& stop);
  weft::task<> watch(curl_socket_t fd, int event);
  weft::task<> expire(long milliseconds);
  void act(curl_socket_t fd, int event);

  weft::scope* scope_ = nullptr;  // During `run`.
  std::mutex mutex_;              // Guards all below, and so is held when libcurl calls back.
  CURLM* multi_ = curl_multi_init();
  std::map<curl_socket_t, std::stop_source> sockets_;
  std::stop_source timer_;
};

}  // namespace example
