// The same work as in tokio_peer/messaging.rs.

#include <optional>
#include <vector>

#include <weft/weft.hpp>

#include "beside_tokio.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

using number_channel = weft::channel<std::int64_t>;
using partial_sums = std::vector<weft::future<std::int64_t>>;

/// Spawns `work(first, last)` for each of `tasks` shares of the numbers below `count`.
template <class Work>
partial_sums spawn_shares(weft::executor& pool, std::int64_t count, int tasks, Work work) {
  partial_sums parts;
  parts.reserve(static_cast<std::size_t>(tasks));
  for (int i = 0; i < tasks; ++i) {
    parts.push_back(pool.spawn(work(count * i / tasks, count * (i + 1) / tasks)));
  }
  return parts;
}

weft::task<std::int64_t> sum_of(partial_sums parts) {
  std::int64_t sum = 0;
  for (weft::future<std::int64_t>& part : parts) {
    const std::int64_t value = co_await part;
    sum += value;
  }
  co_return sum;
}

weft::task<std::int64_t> send_all(number_channel& out, std::int64_t first, std::int64_t last) {
  for (std::int64_t i = first; i < last; ++i) co_await out.send(i);
  co_return 0;
}

weft::task<std::int64_t> receive_all(number_channel& numbers) {
  std::int64_t sum = 0;
  for (;;) {
    const std::optional<std::int64_t> number = co_await numbers.receive();
    if (!number.has_value()) co_return sum;
    sum += *number;
  }
}

template <int Senders, int Receivers, int Capacity = 128>
weft::task<std::int64_t> through_a_channel(weft::executor& pool, std::int64_t count) {
  number_channel numbers(Capacity);
  const auto receive = [&](auto, auto) { return receive_all(numbers); };
  const auto send = [&](auto first, auto last) { return send_all(numbers, first, last); };
  partial_sums receiving = spawn_shares(pool, count, Receivers, receive);
  co_await sum_of(spawn_shares(pool, count, Senders, send));
  numbers.close();
  co_return co_await sum_of(std::move(receiving));
}

weft::task<> answer(number_channel& requests, number_channel& replies) {
  for (;;) {
    const std::optional<std::int64_t> number = co_await requests.receive();
    if (!number.has_value()) co_return;
    co_await replies.send(*number);
  }
}

weft::task<std::int64_t> ask(weft::executor& pool, std::int64_t first, std::int64_t last) {
  number_channel requests(1);
  number_channel replies(1);
  weft::future<> answering = pool.spawn(answer(requests, replies));
  std::int64_t sum = 0;
  for (std::int64_t i = first; i < last; ++i) {
    co_await requests.send(i);
    const std::optional<std::int64_t> reply = co_await replies.receive();
    sum += reply.value();
  }
  requests.close();
  co_await answering;
  co_return sum;
}

template <int Pairs>
weft::task<std::int64_t> request_and_reply(weft::executor& pool, std::int64_t count) {
  const auto client = [&](auto first, auto last) { return ask(pool, first, last); };
  co_return co_await sum_of(spawn_shares(pool, count, Pairs, client));
}

/// Gives `number` after about 2 us of arithmetic.
std::int64_t after_computing(std::int64_t number) {
  [[maybe_unused]] const volatile std::int64_t kept = churn(number, 1000);
  return number;
}

weft::task<> first_stage(number_channel& out, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) co_await out.send(after_computing(i));
  out.close();
}

weft::task<std::int64_t> second_stage(number_channel& numbers) {
  std::int64_t sum = 0;
  for (;;) {
    const std::optional<std::int64_t> number = co_await numbers.receive();
    if (!number.has_value()) co_return sum;
    sum += after_computing(*number);
  }
}

weft::task<std::int64_t> pipeline(weft::executor& pool, std::int64_t count) {
  number_channel numbers(128);
  weft::future<std::int64_t> second = pool.spawn(second_stage(numbers));
  co_await pool.spawn(first_stage(numbers, count));
  co_return co_await second;
}

weft::task<std::int64_t> add_under_lock(weft::mutex& lock, std::int64_t& sum, std::int64_t first,
                                        std::int64_t last) {
  for (std::int64_t i = first; i < last; ++i) {
    const weft::mutex::guard held = co_await lock.lock();
    sum += i;
  }
  co_return 0;
}

template <int Tasks>
weft::task<std::int64_t> round_a_mutex(weft::executor& pool, std::int64_t count) {
  weft::mutex lock;
  std::int64_t sum = 0;
  const auto add = [&](auto first, auto last) { return add_under_lock(lock, sum, first, last); };
  co_await sum_of(spawn_shares(pool, count, Tasks, add));
  co_return sum;
}

weft::task<std::int64_t> yield_with_permit(weft::semaphore& permits, std::int64_t first,
                                           std::int64_t last) {
  std::int64_t sum = 0;
  for (std::int64_t i = first; i < last; ++i) {
    const weft::semaphore::guard held = co_await permits.acquire();
    co_await weft::yield();
    sum += i;
  }
  co_return sum;
}

weft::task<std::int64_t> round_a_semaphore(weft::executor& pool, std::int64_t count) {
  weft::semaphore permits(3);
  const auto hold = [&](auto first, auto last) { return yield_with_permit(permits, first, last); };
  co_return co_await sum_of(spawn_shares(pool, count, 8, hold));
}

}  // namespace

void add_messaging(suite& all) {
  all.push_back(beside_tokio("channel: one to one, capacity 128", through_a_channel<1, 1>,
                             "channel_128", 1'000'000));
  all.back().contenders.push_back(on_weft(through_a_channel<1, 1>, 1'000'000, "weft, 1 worker", 1));
  all.push_back(beside_tokio("channel: one to one, capacity 1024", through_a_channel<1, 1, 1024>,
                             "channel_1024", 1'000'000));
  all.push_back(beside_tokio("channel: eight senders, one receiver", through_a_channel<8, 1>,
                             "eight_senders", 500'000));
  all.push_back({"channel: one sender, eight receivers",
                 "ns",
                 {on_weft(through_a_channel<1, 8>, 500'000),
                  on_tokio("eight_receivers", 500'000, "tokio, mpsc in Mutex")}});
  all.push_back(
      beside_tokio("channel: request and reply", request_and_reply<1>, "request_reply", 250'000));
  all.push_back(beside_tokio("channel: request and reply, 64 pairs", request_and_reply<64>,
                             "request_reply_64", 500'000));
  all.push_back(beside_tokio("channel: two stages of 2 us each", pipeline, "pipeline", 40'000));
  all.push_back(
      beside_tokio("lock: one task round a mutex", round_a_mutex<1>, "mutex_1", 3'000'000));
  all.push_back(
      beside_tokio("lock: eight tasks round a mutex", round_a_mutex<8>, "mutex_8", 500'000));
  all.push_back(beside_tokio("lock: eight tasks round a semaphore of 3", round_a_semaphore,
                             "semaphore", 200'000));
}

}  // namespace bench
