// The calls that can be arms of a select are still tasks, in each way that a program may rely on.

#include <unistd.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "io_support.hpp"

namespace weft::testing::io_tests::arms_as_tasks {
namespace {

using ::testing::ElementsAre;

template <class T>
T result_of(task<T>);

template <class Call, class T>
concept is_task_of = std::convertible_to<Call, task<T>> && std::assignable_from<Call&, task<T>> &&
                     std::same_as<typename Call::value_type, T> &&
                     std::same_as<decltype(result_of(std::declval<Call>())), T>;

static_assert(is_task_of<decltype(tcp_stream().read_some({})), std::size_t>);
static_assert(is_task_of<decltype(tcp_listener().accept()), tcp_stream>);
static_assert(is_task_of<decltype(unix_listener().accept()), unix_stream>);
static_assert(is_task_of<decltype(udp_socket().receive_from({})), datagram>);
static_assert(is_task_of<decltype(descriptor().wait_readable()), void>);
static_assert(is_task_of<decltype(descriptor().wait_writable()), void>);
static_assert(is_task_of<decltype(signal_set{}.wait()), int>);
static_assert(is_task_of<decltype(interval(1s).tick()), time_point>);

/// Each read of it gives 1, and needs no other to have ended.
class one_byte_source {
 public:
  auto read() {
    auto ends = unix_stream::pair();
    EXPECT_EQ(::write(ends.second.native_handle(), "x", 1), 1);
    return sockets_.emplace_back(std::move(ends.first)).read_some(rooms_.at(used_++));
  }

 private:
  std::vector<unix_stream> sockets_;
  std::array<std::array<char, 1>, 16> rooms_{};
  std::size_t used_ = 0;
};

task<std::size_t> give_seven() { co_return 7; }

template <class T>
task<T> pass_on(task<T> inner) {
  return inner;
}

IO_TEST(ArmAsTask, IsStoredReturnedDeducedAndChosenLikeATask) {
  one_byte_source source;
  const auto returned = [&]() -> task<std::size_t> { return source.read(); };
  const std::function<task<std::size_t>()> erased = [&] { return source.read(); };
  task<std::size_t> stored = source.read();

  std::vector<task<std::size_t>> tasks;
  tasks.push_back(std::move(stored));
  tasks.push_back(source.read());
  tasks.push_back(returned());
  tasks.push_back(erased());
  tasks.push_back(pass_on(source.read()));
  for (const bool reads : {true, false}) tasks.push_back(reads ? source.read() : give_seven());
  const std::vector<std::size_t> sizes = co_await when_all(tasks);
  EXPECT_THAT(sizes, ElementsAre(1, 1, 1, 1, 1, 1, 7));
}

IO_TEST(ArmAsTask, GoesToWhenAllInAnArrayASpanOrAVector) {
  one_byte_source source;
  std::array reads{source.read(), source.read()};
  const std::array<std::size_t, 2> from_array = co_await when_all(reads);
  EXPECT_THAT(from_array, ElementsAre(1, 1));

  reads = {source.read(), give_seven()};
  std::vector<std::size_t> sizes = co_await when_all(std::span(reads.data(), reads.size()));
  EXPECT_THAT(sizes, ElementsAre(1, 7));

  std::vector<decltype(source.read())> listed;
  listed.push_back(source.read());
  listed.emplace_back(give_seven());
  sizes = co_await when_all(listed);
  EXPECT_THAT(sizes, ElementsAre(1, 7));
}

template <class Arm>
task<std::size_t> select_alone(Arm& arm) {
  const auto chosen = co_await select(arm);
  co_return std::get<0>(chosen);
}

IO_TEST(ArmAsTask, AVariableTakesAnyTaskButIsThenNoArm) {
  one_byte_source source;
  auto pending = source.read();
  pending = give_seven();
  const failure seen = co_await failure_of(select_alone(pending));
  EXPECT_EQ(seen.kind, failure::logic);
  EXPECT_THAT(seen.what, HasSubstr("when_any"));
  std::size_t size = co_await pending;
  EXPECT_EQ(size, 7);

  pending = source.read();
  size = co_await select_alone(pending);
  EXPECT_EQ(size, 1);
}

IO_TEST(ArmAsTask, AUsedVariableThatIsRefilledAsATaskIsNoArm) {
  one_byte_source source;
  auto pending = source.read();
  const std::size_t size = co_await pending;
  EXPECT_EQ(size, 1);
  task<std::size_t>& as_task = pending;
  as_task = source.read();  // Its frame may lie where the first one did.
  const failure seen = co_await failure_of(select_alone(pending));
  EXPECT_EQ(seen.kind, failure::logic);
}

}  // namespace
}  // namespace weft::testing::io_tests::arms_as_tasks
