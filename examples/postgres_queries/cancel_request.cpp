#include "cancel_request.hpp"

#include <array>
#include <chrono>
#include <thread>
#include <utility>

namespace postgres {
namespace {

/// PQcancel blocks until the server has passed the request on. For a frozen server that is never,
/// and `run_blocking` always waits for its call. A thread of our own can be left behind.
weft::future<> send_cancel_request(std::shared_ptr<PGcancel> target) {
  weft::promise<> done;
  weft::future<> sent = done.get_future();
  std::thread([target = std::move(target), done = std::move(done)]() mutable {
    std::array<char, 256> reason{};  // One that failed is repeated, like one that was ignored.
    PQcancel(target.get(), reason.data(), static_cast<int>(reason.size()));
    done.set_value();
  }).detach();
  return sent;
}

}  // namespace

weft::task<> cancel_until(weft::event& has_ended, std::shared_ptr<PGcancel> target) {
  // The server ignores a request that comes before it has read the statement, and does not say so.
  for (std::chrono::milliseconds pause(10); !has_ended.is_set(); pause += pause / 2) {
    co_await send_cancel_request(target);
    co_await weft::select(has_ended.wait(), weft::sleep_for(pause));
  }
}

}  // namespace postgres
