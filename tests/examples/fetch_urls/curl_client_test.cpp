// What fetch_urls does not show of its client: several threads, uploads and slow name lookups.

#include "curl_client.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <netdb.h>

#include <atomic>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>

namespace curl_client_tests {
namespace {

using example::curl_client;
using weft::task;

weft::event stuck_lookup_began;
/// It has no destructor, since libcurl's threads, one for each address family, may outlive `main`.
std::atomic_flag end_stuck_lookup;

}  // namespace
}  // namespace curl_client_tests

/// Stands in for DNS on libcurl's resolver threads. Every name is loopback.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* hints,
                           addrinfo** found) {
  if (std::string_view(name) == "stuck.test") {
    curl_client_tests::stuck_lookup_began.set();
    curl_client_tests::end_stuck_lookup.wait(false);
    return EAI_AGAIN;
  }
  const auto real = reinterpret_cast<decltype(&getaddrinfo)>(::dlsym(RTLD_NEXT, "getaddrinfo"));
  return real("127.0.0.1", service, hints, found);
}

namespace curl_client_tests {
namespace {

class transfer {
 public:
  explicit transfer(const std::string& host, int port) {
    curl_easy_setopt(get(), CURLOPT_URL, ("http://" + host + ':' + std::to_string(port)).c_str());
    curl_easy_setopt(get(), CURLOPT_PROXY, "");
  }
  CURL* get() const { return easy_.get(); }

 private:
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{curl_easy_init(), curl_easy_cleanup};
};

/// Reads a request that has `body_size` bytes after its head, answers it and closes.
task<> answer(weft::io::tcp_stream peer, std::size_t body_size) {
  weft::io::buffered_reader reader(peer);
  co_await reader.read_until("\r\n\r\n", 4096);
  std::string body(body_size, ' ');
  co_await reader.read_exactly(body);
  co_await peer.write_all("HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n");
}

class CurlClient : public ::testing::Test {  // NOLINT(readability-identifier-naming)
 protected:
  task<> answer_next(std::size_t body_size = 0) {
    weft::io::tcp_stream peer = co_await listener_.accept();
    co_await answer(std::move(peer), body_size);
  }
  task<> expect_success(const transfer& request) {
    const CURLcode code = co_await client_.perform(request.get());
    EXPECT_EQ(code, CURLE_OK);
  }

  weft::io::tcp_listener listener_ = weft::io::tcp_listener::bind("127.0.0.1", 0);
  const int port_ = listener_.local_endpoint().port();
  curl_client client_;
};

TEST_F(CurlClient, LooksUpNamesAndReusesNumbersOnSeveralThreads) {
  const auto fetch = [&](int number) -> task<> {
    const transfer request("host" + std::to_string(number) + ".test", port_);
    co_await weft::when_all(expect_success(request), answer_next());
  };
  weft::work_stealing_pool pool({.threads = 4});
  pool.spawn(client_.run(weft::for_each(std::views::iota(0, 300), 16, fetch))).get();
}

TEST_F(CurlClient, UploadsMoreThanASocketHolds) {
  const std::string body(8'000'000, 'x');
  const transfer request("127.0.0.1", port_);
  curl_easy_setopt(request.get(), CURLOPT_POSTFIELDS, body.c_str());
  // The server sends no "100 Continue", so only libcurl's timer lets the body begin.
  curl_easy_setopt(request.get(), CURLOPT_EXPECT_100_TIMEOUT_MS, 20L);
  const auto work = [&]() -> task<> {
    co_await weft::when_all(expect_success(request), answer_next(body.size()));
  };
  weft::sync_wait(client_.run(work()));
}

TEST_F(CurlClient, CancellingClosesTheConnectionAndLeavesTheHandleUsable) {
  const transfer request("127.0.0.1", port_);
  const auto work = [&]() -> task<> {
    auto [code, peer] = co_await weft::when_any(client_.perform(request.get()), listener_.accept());
    EXPECT_FALSE(code.has_value());
    weft::io::buffered_reader reader(*peer);
    co_await reader.read_to_end(4096);
    co_await weft::when_all(expect_success(request), answer_next());
  };
  weft::sync_wait(client_.run(work()));
}

TEST_F(CurlClient, CancellingDoesNotWaitForANameLookup) {
  const transfer request("stuck.test", port_);
  const auto work = [&]() -> task<> {
    const auto ended =
        co_await weft::when_any(client_.perform(request.get()), stuck_lookup_began.wait());
    EXPECT_FALSE(std::get<0>(ended).has_value());
  };
  weft::sync_wait(client_.run(work()));
  end_stuck_lookup.test_and_set();
  end_stuck_lookup.notify_all();
}

TEST_F(CurlClient, RefusesATransferThatNothingWouldServe) {
  const transfer request("127.0.0.1", port_);
  EXPECT_THROW(weft::sync_wait(client_.perform(request.get())), std::logic_error);
}

}  // namespace
}  // namespace curl_client_tests
