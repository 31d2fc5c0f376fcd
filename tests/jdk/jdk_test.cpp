#include <gmock/gmock.h>

#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

#include "replay.hpp"
#include "scenario.hpp"
#include "support/captured.hpp"

namespace weft::testing::jdk {
namespace {

using ::testing::StartsWith;
using ::testing::ThrowsMessage;

/// Meets all three differences.
const std::vector<std::string> sample{"scenario 1",
                                      "config 1 1 array 1 discard_oldest purge",
                                      "submit 1 0 -> accepted",
                                      "state 0 1 1 1 1 0 0 0 running 1",
                                      "submit 2 0 -> accepted",
                                      "state 1 1 1 1 2 0 0 0 running 1",
                                      "submit 3 0 -> displaced 2",
                                      "state 1 1 1 1 2 0 0 0 running 1",
                                      "cancel 1 0 -> 1",
                                      "state 1 1 1 1 2 0 0 0 running 1",
                                      "shutdown_now -> returned 3",
                                      "state 0 0 1 0 1 1 1 1 running",
                                      "submit 4 0 -> discarded",
                                      "state 0 0 1 0 1 1 1 1 running",
                                      "futures 1 cancelled 2 dropped 3 dropped 4 dropped",
                                      "end"};

std::vector<scenario> parse(const std::vector<std::string>& lines, const char* ending = "\n") {
  std::stringstream text;
  for (const std::string& each : lines) text << each << ending;
  return read_scenarios(text, "sample");
}

struct edit {
  int number;
  std::string text;

  [[nodiscard]] std::vector<scenario> parse_sample() const {
    std::vector<std::string> lines = sample;
    lines.at(number - 1) = text;
    return parse(lines);
  }
};

auto fails_at(int number, const std::string& why) {
  return ThrowsMessage<scenario_error>(StartsWith("sample:" + std::to_string(number) + ": " + why));
}

class Jdk : public ::testing::Test {
  captured_log quiet_;  // Scenarios are full of rejections.
};

TEST_F(Jdk, ThreadPoolMatchesEveryRecordedStep) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here changes the environment.
  const char* const chosen = std::getenv("WEFT_JDK_SCENARIOS");
  std::vector<scenario> scenarios =
      read_scenario_file(chosen != nullptr ? chosen : WEFT_RECORDED_SCENARIOS);
  std::erase_if(scenarios, [](const scenario& each) { return !each.purges_on_cancel(); });
  ASSERT_FALSE(scenarios.empty()) << "the file has no purge scenario";
  if (chosen == nullptr) {
    ASSERT_EQ(scenarios.size(), 279U);
  }
  for (const scenario& each : scenarios) ASSERT_NO_THROW(replay(each));
}

TEST_F(Jdk, FalsifiedOutcomeOrFutureFailsAtItsLine) {
  ASSERT_NO_THROW(replay(parse(sample).front()));
  for (const edit& lie : {edit{5, "submit 2 0 -> caller_ran"}, edit{7, "submit 3 0 -> discarded"},
                          edit{7, "submit 3 0 -> displaced 1"}, edit{9, "cancel 1 0 -> 0"},
                          edit{11, "shutdown_now -> returned"}, edit{13, "submit 4 0 -> rejected"},
                          edit{15, "futures 1 value 2 dropped 3 dropped 4 dropped"},
                          edit{15, "futures 1 cancelled 2 dropped 3 cancelled 4 dropped"},
                          edit{15, "futures 1 cancelled 2 dropped 3 dropped"}}) {
    EXPECT_THAT([&] { replay(lie.parse_sample().front()); }, fails_at(lie.number, "the JDK gave"))
        << lie.text;
  }
}

TEST_F(Jdk, FalsifiedStateFailsAtItsLine) {
  const edit lie{4, "state 0 2 2 1 1 0 0 0 running 1"};
  EXPECT_THAT([&] { replay(lie.parse_sample().front()); }, fails_at(4, "the JDK gave"));
}

TEST_F(Jdk, ImpossibleStepFailsAtItsLine) {
  const auto replay_with = [](const edit& change) { replay(change.parse_sample().front()); };
  EXPECT_THAT([&] { replay_with({9, "cancel 7 0 -> 1"}); }, fails_at(9, "there is no job 7"));
  EXPECT_THAT([&] { replay_with({5, "submit 1 0 -> accepted"}); }, fails_at(5, "job 1 exists"));
  EXPECT_THAT([&] { replay_with({2, "config 2 1 array 1 abort purge"}); },
              fails_at(2, "weft: max_threads"));
}

TEST_F(Jdk, MalformedLineIsNamed) {
  for (const edit& fault :
       {edit{1, "scenario"}, edit{2, "config 1 1 ring 1 abort purge"}, edit{3, "submit 1 0"},
        edit{3, "submit one 0 -> accepted"}, edit{3, "submit 99999999999 0 -> accepted"},
        edit{3, "resign -> ok"}, edit{4, "state 0 1 1 running 1"}, edit{15, "futures 1"},
        edit{16, "end end"}}) {
    EXPECT_THAT([&] { return fault.parse_sample(); }, fails_at(fault.number, "expected"))
        << fault.text;
  }
}

TEST_F(Jdk, EmptyOrTruncatedFileIsRefused) {
  EXPECT_THAT([] { parse({}); }, fails_at(1, "expected a scenario line, but found the end"));
  const std::vector<std::string> head(sample.begin(), sample.begin() + 3);
  EXPECT_THAT([&] { parse(head); }, fails_at(4, "expected a state line, but found the end"));
}

TEST_F(Jdk, UnreadableFileIsNamed) {
  const std::string missing = WEFT_RECORDED_SCENARIOS ".missing";
  EXPECT_THAT([&] { read_scenario_file(missing); },
              ThrowsMessage<scenario_error>(StartsWith(missing + ": cannot open")));
  EXPECT_THAT([] { read_scenario_file("."); },
              ThrowsMessage<scenario_error>(StartsWith(".:1: cannot read")));
}

TEST_F(Jdk, CrlfFileReadsTheSame) {
  const std::vector<scenario> scenarios = parse(sample, "\r\n");
  ASSERT_EQ(scenarios.size(), 1U);
  EXPECT_TRUE(scenarios.front().purges_on_cancel());
  EXPECT_EQ(scenarios.front().futures.place, "sample:15");
  EXPECT_NO_THROW(replay(scenarios.front()));
}

}  // namespace
}  // namespace weft::testing::jdk
