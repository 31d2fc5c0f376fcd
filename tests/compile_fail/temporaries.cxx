// What g++ 12 would free twice (GCC bug 107288), each beside a safe twin. Every case gives a result
// of its own type, so that each has its own error.

#include <array>
#include <chrono>
#include <ranges>
#include <string>

#include <weft/coro/cancellation.hpp>
#include <weft/coro/for_each.hpp>
#include <weft/coro/parallel.hpp>
#include <weft/coro/sleep.hpp>
#include <weft/coro/when_all.hpp>
#include <weft/coro/when_any.hpp>
#include <weft/executor.hpp>

using weft::task;
using text = std::string;

template <int N>
struct tag {};

template <int N>
tag<N> make(int) {
  return {};
}
template <int N>
tag<N> add(tag<N>, tag<N>) {
  return {};
}
task<> work();

constexpr std::chrono::seconds soon(1);

task<> run(weft::executor& pool, text owned) {
#ifdef MISUSE
  // refused: frees what a temporary lambda or array holds twice
  co_await pool.run([owned] { return tag<1>(); });
#else
  auto named = [owned] { return tag<1>(); };
  co_await pool.run(named);
#endif
}

task<int> length_of(text word, int from);

task<> join_a_view(text owned, std::array<int, 2>& lengths) {
#ifdef MISUSE
  const auto indices = std::views::iota(0, 2);
  auto measure = [owned](int from) { return length_of(owned, from); };
  // refused: frees what a temporary lambda or array holds twice
  co_await weft::when_all(indices | std::views::transform(measure), lengths);
#else
  auto tasks = std::views::iota(0, 2) |
               std::views::transform([owned](int from) { return length_of(owned, from); });
  co_await weft::when_all(tasks, lengths);
#endif
}

task<> run_with_options(weft::executor& pool, text owned) {
#ifdef MISUSE
  // refused: frees what a temporary lambda or array holds twice
  co_await pool.run({.priority = 1}, [owned] { return tag<2>(); });
#else
  auto named = [owned] { return tag<2>(); };
  co_await pool.run({.priority = 1}, named);
#endif
}

task<> run_with_a_lambda_as_argument(weft::executor& pool, text owned) {
#ifdef MISUSE
  // refused: frees what a temporary lambda or array holds twice
  co_await pool.run([](auto) { return tag<3>(); }, [owned] {});
#else
  auto named = [owned] {};
  co_await pool.run([](auto) { return tag<3>(); }, named);
#endif
}

task<> submit(weft::executor& pool, text owned) {
#ifdef MISUSE
  // refused: frees what a temporary lambda or array holds twice
  co_await pool.submit([owned] { return tag<4>(); });
#else
  auto named = [owned] { return tag<4>(); };
  co_await pool.submit(named);
#endif
}

task<> schedule_after(weft::executor& pool, text owned) {
#ifdef MISUSE
  // refused: frees what a temporary lambda or array holds twice
  co_await pool.schedule_after(soon, [owned] { return tag<5>(); });
#else
  auto named = [owned] { return tag<5>(); };
  co_await pool.schedule_after(soon, named);
#endif
}

task<> schedule_at(weft::executor& pool, text owned) {
#ifdef MISUSE
  // refused: frees what a temporary lambda or array holds twice
  co_await pool.schedule_at(pool.now(), [owned] { return tag<6>(); });
#else
  auto named = [owned] { return tag<6>(); };
  co_await pool.schedule_at(pool.now(), named);
#endif
}

task<> periodic(weft::executor& pool, text owned) {
#ifdef MISUSE
  // refused: frees what a temporary lambda or array holds twice
  co_await pool.schedule_at_fixed_rate(soon, soon, [owned] {});
#else
  auto named = [owned] {};
  co_await pool.schedule_at_fixed_rate(soon, soon, named);
#endif
}

task<> scope(text owned) {
#ifdef MISUSE
  // refused: frees what a temporary lambda or array holds twice
  co_await weft::with_scope([owned](weft::scope&) -> task<tag<7>> { co_return {}; });
#else
  auto named = [owned](weft::scope&) -> task<tag<7>> { co_return {}; };
  co_await weft::with_scope(named);
#endif
}

task<> loop(text owned) {
#ifdef MISUSE
  // refused: frees what a temporary lambda or array holds twice
  co_await weft::parallel_for(0, 2, [owned](int) {});
#else
  auto named = [owned](int) {};
  co_await weft::parallel_for(0, 2, named);
#endif
}

task<> reduce(text owned) {
#ifdef MISUSE
  // refused: frees what a temporary lambda or array holds twice
  co_await weft::parallel_reduce(0, 2, tag<8>(), [owned](int) { return tag<8>(); }, add<8>);
#else
  auto named = [owned](int) { return tag<8>(); };
  co_await weft::parallel_reduce(0, 2, tag<8>(), named, add<8>);
#endif
}

task<> combine(text owned) {
#ifdef MISUSE
  // refused: frees what a temporary lambda or array holds twice
  co_await weft::parallel_reduce(0, 2, tag<9>(), make<9>, [owned](tag<9> a, tag<9>) { return a; });
#else
  auto named = [owned](tag<9> a, tag<9>) { return a; };
  co_await weft::parallel_reduce(0, 2, tag<9>(), make<9>, named);
#endif
}

task<> each_inside_as_result(std::array<int, 2>& items, text owned) {
#ifdef MISUSE
  // refused: frees what a temporary lambda or array holds twice
  static_cast<void>(co_await weft::as_result(weft::for_each(items, 1, [owned](int) {})));
#else
  auto named = [owned](int) {};
  static_cast<void>(co_await weft::as_result(weft::for_each(items, 1, named)));
#endif
}

task<> inside_when_all(weft::executor& pool, text owned) {
#ifdef MISUSE
  // refused: frees what a temporary lambda or array holds twice
  co_await weft::when_all(work(), pool.run([owned] { return tag<10>(); }));
#else
  auto named = [owned] { return tag<10>(); };
  co_await weft::when_all(work(), pool.run(named));
#endif
}

task<> inside_when_any(weft::executor& pool, text owned) {
#ifdef MISUSE
  // refused: frees what a temporary lambda or array holds twice
  co_await weft::when_any(work(), pool.run([owned] { return tag<11>(); }));
#else
  auto named = [owned] { return tag<11>(); };
  co_await weft::when_any(work(), pool.run(named));
#endif
}

task<> inside_a_shielded_timeout(weft::executor& pool, text owned) {
#ifdef MISUSE
  // refused: frees what a temporary lambda or array holds twice
  co_await weft::shield(weft::with_timeout(pool.run([owned] { return tag<12>(); }), soon));
#else
  auto named = [owned] { return tag<12>(); };
  co_await weft::shield(weft::with_timeout(pool.run(named), soon));
#endif
}

task<> inside_spawn_with_a_token(weft::executor& pool, text owned) {
#ifdef MISUSE
  // refused: frees what a temporary lambda or array holds twice
  co_await pool.spawn(weft::with_stop_token(pool.run([owned] { return tag<13>(); }), {}));
#else
  auto named = [owned] { return tag<13>(); };
  co_await pool.spawn(weft::with_stop_token(pool.run(named), {}));
#endif
}

task<> array_as_a_range(text owned) {
#ifdef MISUSE
  // refused: frees what a temporary lambda or array holds twice
  co_await weft::when_all(weft::parallel_for(std::array{owned, owned}, [](text&) {}));
#else
  auto named = std::array{owned, owned};
  co_await weft::when_all(weft::parallel_for(named, [](text&) {}));
#endif
}

task<> array_of_tasks() {
#ifdef MISUSE
  // refused: Name the array first
  co_await weft::when_all(std::array{work(), work()});
#else
  auto named = std::array{work(), work()};
  co_await weft::when_all(named);
#endif
}

task<> the_other_fixes_compile(weft::executor& pool, text owned) {
  co_await pool.run([&owned] { return owned.size(); });
  co_await pool.run([](const text& copy) { return copy.size(); }, owned);
  auto call = pool.run([owned] { return owned.size(); });
  co_await call;
}
