#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <prometheus/text_serializer.h>

#include <chrono>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <thread>

#include <weft/prometheus.hpp>
#include <weft/weft.hpp>

#include "support/captured.hpp"
#include "support/gate.hpp"

namespace weft::testing::collector_tests {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

std::string scrape() {
  return prometheus::TextSerializer().Serialize(prometheus_collector().Collect());
}

auto has_line(const std::string& line) { return HasSubstr('\n' + line + '\n'); }

TEST(Prometheus, GaugesShowWhatEachPoolIsDoingNow) {
  gate started;
  gate finish;
  work_stealing_pool cpu({.threads = 3, .name = "cpu"});
  thread_pool db({.core_threads = 1, .name = "db"});
  db.execute([&] {
    started.open();
    finish.wait();
  });
  started.wait();
  for (int i = 0; i < 2; ++i) db.execute([] {});
  for (int i = 0; i < 4; ++i) static_cast<void>(cpu.schedule_after(1h, [] {}));

  const std::string text = scrape();
  finish.open();
  EXPECT_THAT(text, has_line("# TYPE weft_jobs_queued gauge"));
  EXPECT_THAT(text, has_line(R"(weft_jobs_queued{executor="db"} 2)"));
  EXPECT_THAT(text, has_line(R"(weft_jobs_active{executor="db"} 1)"));
  EXPECT_THAT(text, has_line(R"(weft_threads_peak{executor="db"} 1)"));
  EXPECT_THAT(text, has_line(R"(weft_jobs_suspended{executor="cpu"} 4)"));
  EXPECT_THAT(text, has_line(R"(weft_timers_pending{executor="cpu"} 4)"));
  EXPECT_THAT(text, has_line(R"(weft_threads{executor="cpu"} 3)"));
}

TEST(Prometheus, CountersShowHowJobsEnded) {
  captured_log quiet;
  thread_pool db({.core_threads = 1, .name = "db"});
  const auto fail = [] { throw std::runtime_error("no"); };
  db.submit([] {}).get();
  EXPECT_THROW(db.submit(fail).get(), std::runtime_error);
  db.execute(fail);
  db.shutdown();
  for (int i = 0; i < 4; ++i) EXPECT_THROW(db.execute([] {}), rejected_error);
  ASSERT_TRUE(db.await_termination(1h));

  const std::string text = scrape();
  EXPECT_THAT(text, has_line("# TYPE weft_jobs_completed_total counter"));
  EXPECT_THAT(text, has_line(R"(weft_jobs_completed_total{executor="db"} 3)"));
  EXPECT_THAT(text, has_line(R"(weft_jobs_failed_total{executor="db"} 2)"));
  EXPECT_THAT(text, has_line(R"(weft_errors_reported_total{executor="db"} 1)"));
  EXPECT_THAT(text, has_line(R"(weft_jobs_rejected_total{executor="db"} 4)"));
}

TEST(Prometheus, CountersAndOnlyCountersEndInTotal) {
  const thread_pool db({.record_timings = true});
  const auto families = prometheus_collector().Collect();
  ASSERT_THAT(families, Not(IsEmpty()));
  for (const auto& family : families) {
    EXPECT_EQ(family.name.ends_with("_total"), family.type == prometheus::MetricType::Counter)
        << family.name;
  }
}

TEST(Prometheus, HistogramsAreCumulativeInSecondsAndOnlyWhereTheyAreOn) {
  const thread_pool plain({.name = "plain"});
  EXPECT_THAT(scrape(), Not(HasSubstr("_seconds")));

  thread_pool timed({.name = "timed", .record_timings = true});
  for (int i = 0; i < 2; ++i) timed.submit([]() -> task<> { co_await sleep_for(2ms); }).get();
  const std::string text = scrape();
  EXPECT_THAT(text, has_line(R"(weft_job_run_seconds_bucket{executor="timed",le="0.001"} 0)"));
  const auto over_a_minute = timed.stats().run_time.value().counts.back();
  EXPECT_THAT(text, has_line(R"(weft_job_run_seconds_bucket{executor="timed",le="60"} )" +
                             std::to_string(2 - over_a_minute)));
  EXPECT_THAT(text, has_line(R"(weft_job_run_seconds_bucket{executor="timed",le="+Inf"} 2)"));
  EXPECT_THAT(text, has_line(R"(weft_job_queue_wait_seconds_count{executor="timed"} 2)"));
  EXPECT_THAT(text, Not(HasSubstr(R"(_seconds_count{executor="plain"})")));
  EXPECT_DOUBLE_EQ(
      prometheus_collector().Collect().back().metric.at(0).histogram.sample_sum,
      std::chrono::duration<double>(timed.stats().run_time.value_or(duration_histogram()).sum)
          .count());
}

TEST(Prometheus, ANameStaysTextInItsLabel) {
  const thread_pool quoted({.name = "a\"} 1\nb\\"});
  const thread_pool accented({.name = "größe 😀"});
  const thread_pool broken({.name = "\xff-\xed\xa0\x80-\xc3"});
  const std::string text = scrape();
  EXPECT_THAT(text, has_line(R"(weft_threads{executor="a\"} 1\nb\\"} 0)"));
  EXPECT_THAT(text, has_line(R"(weft_threads{executor="größe 😀"} 0)"));
  EXPECT_THAT(text, has_line("weft_threads{executor=\"\ufffd-\ufffd\ufffd\ufffd-\ufffd\"} 0"));
}

TEST(Prometheus, PoolsThatShareANameGetSeriesOfTheirOwn) {
  const work_stealing_pool first({.threads = 1, .name = "cpu"});
  const work_stealing_pool second({.threads = 2, .name = "cpu"});
  const std::string text = scrape();
  EXPECT_THAT(text, has_line(R"(weft_threads{executor="cpu"} 1)"));
  EXPECT_THAT(text, has_line(R"(weft_threads{executor="cpu#2"} 2)"));
}

TEST(Prometheus, SyncWaitIsNotListed) {
  const auto scrape_in_task = []() -> task<std::string> { co_return scrape(); };
  EXPECT_THAT(sync_wait(scrape_in_task()), IsEmpty());
}

TEST(Prometheus, PoolsMayComeAndGoDuringScrapes) {
  gate scraping;
  const std::jthread scraper([&](const std::stop_token& stop) {
    scraping.open();
    while (!stop.stop_requested()) static_cast<void>(prometheus_collector().Collect());
  });
  scraping.wait();
  for (int round = 0; round < 20; ++round) {
    work_stealing_pool cpu({.threads = 1, .name = "cpu"});
    thread_pool db({.core_threads = 1, .name = "db"});
    EXPECT_THAT(cpu.submit(scrape).get(), HasSubstr(R"({executor="db"})"));
    EXPECT_THAT(db.submit(scrape).get(), HasSubstr(R"({executor="cpu"})"));
  }
  EXPECT_THAT(scrape(), IsEmpty());
}

}  // namespace
}  // namespace weft::testing::collector_tests
