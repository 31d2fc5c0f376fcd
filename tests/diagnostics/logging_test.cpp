#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>
#include <sstream>
#include <stdexcept>
#include <string>

#include "diagnostics/common.hpp"

namespace diagnostics::logging_tests {
namespace {

/// Stops this thread's steady clock for its life. The log's rate limit runs on that clock, even on
/// a `test_executor`.
class stopped_clock {
 public:
  stopped_clock() {
    ::clock_gettime(CLOCK_MONOTONIC, &reading);
    current = this;
  }
  stopped_clock(const stopped_clock&) = delete;
  stopped_clock& operator=(const stopped_clock&) = delete;
  ~stopped_clock() { current = nullptr; }

  static inline thread_local const stopped_clock* current = nullptr;
  timespec reading{};
};

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved.
extern "C" int clock_gettime(clockid_t clock, timespec* reading) noexcept {
  if (clock != CLOCK_MONOTONIC || stopped_clock::current == nullptr) {
    return static_cast<int>(::syscall(SYS_clock_gettime, clock, reading));
  }
  *reading = stopped_clock::current->reading;
  return 0;
}

namespace {

using QuietLog = OnEachPool;

void fail_on(weft::test_executor& executor, const std::string& what, std::string_view job = {}) {
  executor.execute([what] { throw std::runtime_error(what); }, {.name = job});
  executor.run_until_idle();
}

std::shared_ptr<spdlog::logger> logger_into(std::ostream& out) {
  auto logger = std::make_shared<spdlog::logger>(
      "app", std::make_shared<spdlog::sinks::ostream_sink_mt>(out));
  logger->set_pattern("%l: %v");
  return logger;
}

TEST_P(QuietLog, AHealthyPoolLogsNothing) {
  const captured_log log;
  {
    const auto pool = make_pool(2);
    pool->spawn(weft::when_all(weft::sleep_for(1ms), weft::yield())).get();
    EXPECT_THROW(pool->spawn(weft::with_timeout(weft::sleep_for(1h), 1ms)).get(),
                 weft::timeout_error);
    pool->schedule_at_fixed_rate(0s, 1ms, [] {});
    pool->schedule_after(1h, [] {});
    pool->spawn(weft::sleep_for(1h));
  }
  EXPECT_THAT(log.lines(), IsEmpty());
}

TEST_P(QuietLog, AnUnobservedErrorNamesThePoolAndTheJob) {
  const captured_log log;
  make_pool(1)->execute([] { throw std::runtime_error("disk full"); }, {.name = "flush"});
  EXPECT_THAT(log.lines(), ElementsAre("weft 'pool': unobserved error in job 'flush': disk full"));
}

INSTANTIATE_ON_EACH_POOL(QuietLog);

TEST(Log, TheErrorOfAPeriodicJobNamesTheJob) {
  const captured_log log;
  weft::test_executor executor;
  executor.schedule_at_fixed_rate(0s, 1s, [] { throw std::runtime_error("no"); }, {.name = "beat"});
  executor.run_until_idle();
  EXPECT_THAT(log.lines(), ElementsAre("weft 'test': unobserved error in job 'beat': no"));
}

TEST(Log, AnErrorInAFutureThatOutlivesItsExecutorStillNamesIt) {
  const captured_log log;
  weft::future<> unseen;
  {
    weft::test_executor executor({.name = "gone"});
    unseen = executor.submit([] { throw 7; });
  }
  EXPECT_THAT(log.lines(), IsEmpty());
  unseen = {};
  EXPECT_THAT(log.lines(), ElementsAre(AllOf(HasSubstr("'gone'"), HasSubstr("not a std::exc"))));
}

TEST(Log, AHandlerReplacesTheLineUnlessItThrows) {
  const captured_log log;
  int calls = 0;
  weft::test_executor executor({.on_error = [&](const std::exception_ptr&) {
    if (++calls == 2) throw std::runtime_error("bad handler");
  }});
  fail_on(executor, "first");
  fail_on(executor, "second");
  EXPECT_THAT(log.lines(), ElementsAre(HasSubstr("on_error threw: bad handler"),
                                       HasSubstr("unobserved error: second")));
}

TEST(Log, ARejectionNamesThePoolEvenWhenThePolicyIsToDiscard) {
  const captured_log log;
  weft::thread_pool pool({.core_threads = 1,
                          .queue = weft::queue::synchronous(),
                          .on_reject = weft::rejection::discard,
                          .name = "db"});
  const stuck_job stuck(pool);
  pool.execute([] {});
  EXPECT_THAT(log.lines(), ElementsAre(HasSubstr("weft 'db': rejected a job")));
}

TEST(Log, AFloodIsCutToTenLinesAndTheRestIsCounted) {
  const stopped_clock stopped;
  const captured_log log;
  {
    weft::test_executor executor;
    for (int i = 0; i < 100; ++i) fail_on(executor, "again");
    EXPECT_EQ(log.lines().size(), 10U);
    EXPECT_EQ(executor.stats().reported_error_count, 100);
  }
  ASSERT_EQ(log.lines().size(), 11U);
  EXPECT_THAT(log.lines().back(), AllOf(HasSubstr("'test'"), HasSubstr("90 similar lines")));
}

TEST(Log, AFloodsLinesComeAgainAfterTenSeconds) {
  stopped_clock stopped;
  const captured_log log;
  weft::test_executor executor;
  for (int i = 0; i < 10; ++i) fail_on(executor, "again");
  stopped.reading.tv_sec += 9;
  fail_on(executor, "too soon");
  EXPECT_EQ(log.lines().size(), 10U);
  stopped.reading.tv_sec += 1;
  fail_on(executor, "in time");
  EXPECT_THAT(log.lines().back(), HasSubstr("in time (1 similar lines"));
}

TEST(Log, AFloodHidesNeitherAnotherSubjectNorAnotherExecutor) {
  const stopped_clock stopped;
  const captured_log log;
  weft::test_executor flooded;
  weft::test_executor other;
  for (int i = 0; i < 20; ++i) fail_on(flooded, "again");
  flooded.shutdown();
  EXPECT_THROW(flooded.execute([] {}), weft::rejected_error);
  EXPECT_THAT(log.lines().back(), HasSubstr("rejected"));
  fail_on(other, "elsewhere");
  EXPECT_THAT(log.lines().back(), HasSubstr("elsewhere"));
}

TEST(Log, TextFromTheUserStaysTextOnOneLine) {
  const captured_log log;
  weft::test_executor executor({.name = "a\nb"});
  fail_on(executor, "{} %v \x1b[2J \\n caf\xc3\xa9", std::string_view("c\r\0d", 4));
  EXPECT_THAT(log.lines(),
              ElementsAre(R"(weft 'a\nb': unobserved error in job 'c\x0d\x00d': {} %v \x1b[2J \\n )"
                          "caf\xc3\xa9"));
}

TEST(Log, GoesToTheGivenLoggerOrElseToTheProgramsDefaultOne) {
  std::ostringstream given;
  std::ostringstream installed;
  const auto original = spdlog::default_logger();
  spdlog::set_default_logger(logger_into(installed));
  weft::test_executor executor;

  weft::set_logger(logger_into(given));
  fail_on(executor, "first");
  weft::set_logger(nullptr);
  executor.shutdown();
  EXPECT_THROW(executor.execute([] {}), weft::rejected_error);
  spdlog::set_default_logger(original);

  EXPECT_EQ(given.str(), "error: weft 'test': unobserved error: first\n");
  EXPECT_EQ(installed.str(), "warning: weft 'test': rejected a job: it is shut down\n");
}

TEST(LogDeathTest, WithoutALoggerItGoesToStandardError) {
  const auto fail_and_exit = [] {
    weft::test_executor executor;
    fail_on(executor, "disk full");
    std::_Exit(0);
  };
  EXPECT_EXIT(fail_and_exit(), ::testing::ExitedWithCode(0), "weft 'test'.*disk full");
}

}  // namespace
}  // namespace diagnostics::logging_tests
