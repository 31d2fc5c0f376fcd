#include "work_stealing/suspended_deque.hpp"

#include <gtest/gtest.h>

#include <cstddef>
#include <random>
#include <vector>

#include <weft/coro/detail/join.hpp>

namespace weft::testing::suspended_deque_tests {
namespace {

using detail::frame;
using detail::suspended_deque;

/// A deque beside a plain stack that it must agree with.
class SuspendedDeque : public ::testing::Test {
 protected:
  void fork(std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      frame& child = frames_.at(used_++);
      child.parent = &parent_;
      deque.reserve(1);
      deque.push(1, [&] { return &child; });
      expected.push_back(&child);
    }
  }

  void expect_newest(frame* entry) {
    ASSERT_NE(entry, nullptr);
    if (suspended_deque::is_one(*entry)) {
      ASSERT_EQ(deque.size_hint(), 0);
      entry = &suspended_deque::unpack(static_cast<suspended_deque*>(entry), deque);
    }
    ASSERT_EQ(entry, expected.back());
    expected.pop_back();
  }

  void take_all() {
    while (!expected.empty()) ASSERT_NO_FATAL_FAILURE(expect_newest(deque.pop()));
    EXPECT_EQ(deque.pop(), nullptr);
  }

  detail::steal_deque<frame> deque;
  std::vector<frame*> expected;

 private:
  struct any_join : detail::group_join {
  } parent_;
  std::vector<frame> frames_ = std::vector<frame>(100'000);
  std::size_t used_ = 0;
};

TEST_F(SuspendedDeque, IsNotMadeOfAnEmptyDeque) {
  EXPECT_EQ(suspended_deque::pack(deque), nullptr);
}

TEST_F(SuspendedDeque, KeepsTheOrderAtEverySize) {
  for (std::size_t size = 1; size < 400; ++size) {
    fork(size);
    suspended_deque* const tree = suspended_deque::pack(deque);
    ASSERT_EQ(deque.size_hint(), 0);
    ASSERT_NO_FATAL_FAILURE(expect_newest(tree));
    ASSERT_NO_FATAL_FAILURE(take_all());
  }
}

TEST_F(SuspendedDeque, KeepsTheOrderOverManyTurnsAndMovesLittleInEach) {
  std::mt19937 random(1);
  fork(2000);
  while (!expected.empty()) {
    ASSERT_NO_FATAL_FAILURE(expect_newest(suspended_deque::pack(deque)));
    EXPECT_LT(deque.size_hint(), 128);
    if (random() % 16 == 0) fork(random() % 200);
    for (auto i = random() % 30; i > 0 && !expected.empty(); --i) {
      ASSERT_NO_FATAL_FAILURE(expect_newest(deque.pop()));
    }
  }
  EXPECT_EQ(deque.pop(), nullptr);
}

TEST_F(SuspendedDeque, NeverWrapsAPartThatIsSuspendedAlready) {
  fork(200);
  expect_newest(suspended_deque::pack(deque));
  // As a loop of forks would, each turn fills the newest part to the brim again.
  for (int turn = 0; turn < 3; ++turn) {
    fork(1);
    expect_newest(suspended_deque::pack(deque));
  }
  while (deque.size_hint() > 1) expect_newest(deque.pop());

  frame* const older = deque.pop();
  deque.push(1, [&] { return older; });
  ASSERT_TRUE(suspended_deque::is_one(*older));
  suspended_deque* const packed = suspended_deque::pack(deque);
  EXPECT_EQ(packed, older);
  expect_newest(packed);
  take_all();
}

}  // namespace
}  // namespace weft::testing::suspended_deque_tests
