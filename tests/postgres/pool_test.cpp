#include <chrono>
#include <random>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "server.hpp"

namespace postgres::testing {
namespace {

using Pool = server_test;     // NOLINT(readability-identifier-naming)
using Restart = server_test;  // NOLINT(readability-identifier-naming)

constexpr const char* which_backend = "SELECT pg_backend_pid()";

weft::task<result> square(connection_pool& pool, int number) {
  connection_pool::lease session = co_await pool.acquire();
  co_return co_await session->query("SELECT $1::int * $1::int, pg_backend_pid()",
                                    std::to_string(number));
}

TEST_F(Pool, AThousandQueriesShareTwoThreadsAndEightConnections) {
  connection_pool pool(options(), 8);
  std::vector<weft::task<result>> queries;
  queries.reserve(1000);
  for (int i = 0; i < 1000; ++i) queries.push_back(square(pool, i));
  const std::vector<result> answers = run(weft::when_all(std::move(queries)));

  ASSERT_EQ(answers.size(), 1000U);
  std::set<std::string> backends;
  for (std::size_t i = 0; i < answers.size(); ++i) {
    EXPECT_EQ(answers[i].at(0, 0), std::to_string(i * i));
    backends.emplace(*answers[i].at(0, 1));
  }
  EXPECT_GT(backends.size(), 1U);
  EXPECT_LE(backends.size(), 8U);
}

TEST_F(Pool, TimeoutsAtAnyStageLoseNoPlaceAndMixUpNoAnswer) {
  const unsigned seed = std::random_device()();
  SCOPED_TRACE("seed " + std::to_string(seed));
  std::mt19937 random(seed);
  connection_pool pool(options(), 3);
  for (int round = 0; round < 40; ++round) {
    std::vector<weft::task<weft::result<result>>> queries;
    for (int i = 0; i < 12; ++i) {
      const std::chrono::microseconds limit(random() % 5000);
      queries.push_back(weft::as_result(weft::with_timeout(square(pool, i), limit)));
    }
    const auto outcomes = run(weft::when_all(std::move(queries)));
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
      if (outcomes[i]) {
        EXPECT_EQ(first_field(outcomes[i].value()), std::to_string(i * i));
      } else {
        EXPECT_THROW(outcomes[i].value(), weft::timeout_error);
      }
    }
  }
  auto [a, b, c] = run(weft::when_all(pool.acquire(), pool.acquire(), pool.acquire()));
  for (auto* session : {&a, &b, &c})
    EXPECT_EQ(first_field(run((*session)->query("SELECT 1"))), "1");
}

TEST_F(Pool, AConnectionComesBackAfterAnErrorOrATimeout) {
  connection_pool pool(options(), 2);
  const std::string pid = ask(pool, which_backend);
  EXPECT_THAT([&] { ask(pool, "SELECT 1 / 0"); }, fails_with("22012", "division by zero"));
  EXPECT_THROW(run(weft::with_timeout(run(pool.acquire())->query("SELECT pg_sleep(3600)"),
                                      std::chrono::milliseconds(50))),
               weft::timeout_error);
  EXPECT_EQ(ask(pool, which_backend), pid);
}

TEST_F(Pool, ATransactionThatIsLeftOpenIsRolledBack) {
  connection_pool pool(options(), 1);
  ask(pool, "CREATE TABLE IF NOT EXISTS drafts (id int)");
  for (const bool fails : {false, true}) {
    const std::string pid = ask(pool, which_backend);
    {
      connection_pool::lease session = run(pool.acquire());
      run(session->query("BEGIN"));
      run(session->query("INSERT INTO drafts VALUES (1)"));
      if (fails) {
        EXPECT_THROW(run(session->query("SELECT 1 / 0")), error);
      }
    }
    EXPECT_NE(ask(pool, which_backend), pid);
    EXPECT_EQ(ask(pool, "SELECT count(*) FROM drafts"), "0");
  }
}

TEST_F(Pool, ACopyIsRefusedAndItsConnectionReplaced) {
  connection_pool pool(options(), 1);
  ask(pool, "CREATE TABLE IF NOT EXISTS copies (id int)");
  for (const char* copy : {"COPY copies FROM STDIN", "COPY copies TO STDOUT"}) {
    const std::string pid = ask(pool, which_backend);
    EXPECT_THAT([&] { ask(pool, copy); }, fails_with("0A000", "COPY"));
    EXPECT_NE(ask(pool, which_backend), pid);
  }
}

TEST_F(Pool, NeedsAConnection) {
  EXPECT_THROW(connection_pool(options(), 0), std::invalid_argument);
}

TEST_F(Restart, IdleConnectionsAreReplacedBeforeUse) {
  connection_pool pool(options(), 3);
  for (const char* mode : {"fast", "immediate"}) {
    run(weft::when_all(pool.acquire(), pool.acquire(), pool.acquire()));
    pg_ctl("restart", mode);
    const auto [a, b, c] = run(weft::when_all(square(pool, 2), square(pool, 3), square(pool, 4)));
    EXPECT_EQ(first_field(a) + first_field(b) + first_field(c), "4916");
  }
}

TEST_F(Restart, AStatementInFlightFailsAndIsNotRepeated) {
  connection_pool pool(options(), 1);
  ask(pool, "DROP SEQUENCE IF EXISTS attempts");
  ask(pool, "CREATE SEQUENCE attempts");  // No rollback undoes a nextval.
  connection observer = open();
  {
    connection_pool::lease session = run(pool.acquire());
    run(session->query("SELECT pg_advisory_lock(-2)"));
    weft::future<result> running = threads_.spawn(
        session->query("SELECT nextval('attempts'), pg_advisory_unlock(-2), pg_sleep(3600)"));
    ask(observer, "SELECT pg_advisory_xact_lock(-2)");
    pg_ctl("restart");
    EXPECT_THAT([&] { running.get(); },
                fails_with("57P01", "may have taken effect: terminating connection"));
  }
  EXPECT_EQ(ask(pool, "SELECT nextval('attempts')"), "2");
}

TEST_F(Restart, ACrashInFlightIsALostConnection) {
  connection session = open();
  weft::future<result> running = start(session, "pg_sleep(3600)");
  pg_ctl("restart", "immediate");
  EXPECT_THAT([&] { running.get(); },
              fails_with("08006", "may have taken effect: server closed the connection"));
  EXPECT_FALSE(session.is_open());
}

TEST_F(Restart, AServerThatIsDownIsNamedAndUsedOnceItIsBack) {
  connection_pool pool(options(), 1);
  EXPECT_EQ(ask(pool, "SELECT 1"), "1");
  pg_ctl("stop");
  for (int attempt = 0; attempt < 3; ++attempt) {
    EXPECT_THAT([&] { ask(pool, "SELECT 1"); }, fails_with("08001", server_folder().string()));
  }
  pg_ctl("start");
  EXPECT_EQ(ask(pool, "SELECT 1"), "1");
}

}  // namespace
}  // namespace postgres::testing
