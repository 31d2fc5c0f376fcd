// Objects in each of their states, for the printers.

#include <chrono>
#include <exception>
#include <stdexcept>
#include <utility>
#include <vector>

#include <weft/weft.hpp>

#include "hung.hpp"

namespace hung {

struct point {
  int x;
  int y;
};

/// Its result is kept in an optional.
struct owner {
  explicit owner(int number) : number(number) {}
  ~owner() { number = 0; }
  int number;
};

struct tagged {
  virtual ~tagged() = default;
  int tag = 0;
};

struct disk_error : tagged, std::out_of_range {
  using std::out_of_range::out_of_range;
};

namespace {
weft::task<int> answer() { co_return 42; }  // @answer
}  // namespace

struct values {
  weft::test_executor loop{{.name = "values"}};
  weft::strand strand{loop};
  weft::thread_pool pool{
      {.core_threads = 1, .max_threads = 3, .queue = weft::queue::array(8), .name = "d\nb"}};
  weft::thread_pool ended{{.core_threads = 1, .queue = weft::queue::linked(), .name = "ended"}};
  weft::thread_pool discarding{{.core_threads = 1,
                                .queue = weft::queue::synchronous(),
                                .on_reject = weft::rejection::discard}};

  weft::task<int> task = answer();
  weft::task<int> moved_task = answer();

  int referred = 9;
  weft::promise<int> promise;
  weft::future<int> empty, moved, promised = promise.get_future(), started, delayed, number, taken,
                                  failed, odd_failure, rethrown, cancelled, rejected, abandoned;
  weft::future<> nothing;
  weft::future<point> plain;
  weft::future<owner> owning;
  weft::future<int&> reference;
  weft::shared_future<int> no_shared, shared;

  weft::channel<int> unused{4}, full{2}, rendezvous{0}, closed{4}, endless{weft::unbounded};
  weft::channel<point> points{1};
};

values* all;
unsigned char* garbage;

namespace {

weft::task<int> never() {
  co_await keep<weft::event>().wait();
  co_return 0;
}

void make_futures(values& v) {
  v.moved = v.loop.spawn(answer());
  v.number = std::move(v.moved);
  v.started = v.loop.spawn(never(), {.name = "slow"});
  v.delayed = v.loop.schedule_after(std::chrono::hours(1), [] { return 1; });
  v.taken = v.loop.spawn(answer());
  v.failed = v.loop.submit([]() -> int { throw disk_error("disk\nfull"); });
  v.odd_failure = v.loop.submit([]() -> int { throw 3; });
  v.rethrown = v.loop.submit([]() -> int { throw std::runtime_error("seen"); });
  v.cancelled = v.loop.spawn(never());
  v.cancelled.cancel();
  v.rejected = v.discarding.submit([&v] { return v.discarding.submit([] { return 1; }); }).get();
  v.abandoned = weft::promise<int>().get_future();
  v.nothing = v.loop.submit([] {});
  v.plain = v.loop.submit([x = 1, y = 2] { return point{x, y}; });
  weft::promise<owner> owning;
  v.owning = owning.get_future();
  owning.set_value(owner(7));
  v.reference = v.loop.submit([&v]() -> int& { return v.referred; });
  v.shared = v.loop.spawn(answer()).share();
  v.loop.run_until_idle();
  v.taken.get();
  v.shared.get();
  try {
    v.rethrown.get();
  } catch (const std::runtime_error&) {
    return;
  }
  std::terminate();
}

void fill_channels(values& v) {
  for (int i = 1; i <= 3; ++i) v.loop.spawn(v.full.send(i));
  for (int i = 0; i < 2; ++i) v.loop.spawn(v.rendezvous.receive());
  v.loop.spawn(v.closed.send(5));
  v.loop.spawn(v.points.send(point{3, 4}));
  v.loop.run_until_idle();
  v.closed.close();
  // These span several blocks of the deque, and begin within one.
  for (int i = 0; i < 500; ++i) static_cast<void>(v.endless.try_send(i));
  for (int i = 0; i < 200; ++i) static_cast<void>(v.endless.try_receive());
}

}  // namespace

void make_values() {
  garbage = keep<std::vector<unsigned char>>(sizeof(values), 0xa5).data();
  all = &keep<values>();
  keep<weft::task<int>>(std::move(all->moved_task));
  make_futures(*all);
  fill_channels(*all);
  all->pool.submit([] {}).get();
  all->ended.shutdown();
  all->ended.await_termination(std::chrono::hours(1));
}

}  // namespace hung
