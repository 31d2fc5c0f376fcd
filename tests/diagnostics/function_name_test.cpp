// The signatures are those that g++ 12 and clang 19 give inside coroutines.

#include "introspection/function_name.hpp"

#include <gtest/gtest.h>

#include <string_view>

namespace weft::testing::function_name_tests {
namespace {

void expect_name(std::string_view name, std::string_view gcc, std::string_view clang) {
  EXPECT_EQ(detail::short_function_name(gcc), name);
  EXPECT_EQ(detail::short_function_name(clang), name);
}

TEST(FunctionName, LeavesOutTheReturnTypeAndTheParameters) {
  expect_name("app::plain", "void app::plain(plain(int, const char*)::_ZN3app5plainEiPKc.Frame*)",
              "task<pair<int, long>> app::plain(int, const char *)");
  expect_name("app::f", "void app::f(f(void (*)(int))::_ZN3appL1fEPFviE.Frame*)",
              "static task<int[3]> app::f(void (*)(int))");
  expect_name("app::S::m", "void app::S::m(app::S::m(int) const &::_ZNKR3app1S1mEi.Frame*)",
              "task<void (int)> app::S::m(int) const &");
}

TEST(FunctionName, LeavesOutAnonymousNamespaces) {
  expect_name("app::f", "void app::{anonymous}::f(f()::_ZN3app12_GLOBAL__N_11fEv.Frame*)",
              "task<> app::(anonymous namespace)::f()");
  expect_name("f", "void {anonymous}::f(f()::_ZN12_GLOBAL__N_11fEv.Frame*)",
              "task<> (anonymous namespace)::f()");
}

TEST(FunctionName, LeavesOutTemplateArguments) {
  expect_name("B::m",
              "void B<int, main()::<lambda()> >::m(B<int, main()::<lambda()> >::m()::_ZN1B.Frame*)",
              "task<> B<int, (lambda at a.cpp:2:1)>::m() [T = std::string, U = int]");
}

TEST(FunctionName, NamesALambdaAfterTheFunctionThatItIsIn) {
  expect_name("S::in::(lambda)",
              "void S::in() const::<lambda()>::operator()(S::in() const::<lambda()>::_ZZN.Frame*)",
              "auto S::in()::(anonymous class)::operator()() const");
  expect_name("(lambda)", "void <lambda(int)>::operator()(<lambda(int)>::_ZNK.Frame*)",
              "auto (anonymous class)::operator()(int) const");
}

TEST(FunctionName, KeepsOperators) {
  expect_name("S::operator()", "void S::operator()(S::operator()(int)::_ZN1SclEi.Frame*)",
              "task<> S::operator()(int)");
  expect_name("S::operator<<", "void S::operator<<(S::operator<<(int)::_ZN1SlsEi.Frame*)",
              "task<> S::operator<<(int)");
  expect_name("S::operator[]", "void S::operator[](S::operator[](int)::_ZN1SixEi.Frame*)",
              "task<> S::operator[](int)");
  expect_name("operators::f", "void operators::f(f()::_ZN.Frame*)", "task<> operators::f()");
}

TEST(FunctionName, GivesWhatItCanOfAnUnknownForm) {
  EXPECT_EQ(detail::short_function_name(""), "");
  EXPECT_EQ(detail::short_function_name("serve"), "serve");
  EXPECT_EQ(detail::short_function_name("void serve<int"), "serve");
}

}  // namespace
}  // namespace weft::testing::function_name_tests
