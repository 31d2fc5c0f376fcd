#include <array>
#include <chrono>
#include <filesystem>
#include <optional>
#include <random>
#include <stop_token>
#include <string>

#include "server.hpp"

namespace postgres::testing {
namespace {

using namespace std::chrono_literals;

using Cancel = server_test;  // NOLINT(readability-identifier-naming)

constexpr const char* backend_pid = "SELECT pg_backend_pid()";
constexpr const char* activity =
    "SELECT state || ': ' || query FROM pg_stat_activity WHERE pid = $1";

TEST_F(Cancel, ATimeoutEndsTheStatementOnTheServerAndKeepsTheSession) {
  connection session = open();
  connection observer = open();
  const std::string pid = ask(session, backend_pid);
  // With one thread, the statement is sent before any timer can expire.
  EXPECT_THROW(weft::sync_wait(weft::with_timeout(session.query("SELECT pg_sleep(3600)"), 200ms)),
               weft::timeout_error);
  EXPECT_EQ(ask(observer, activity, pid), "idle: SELECT pg_sleep(3600)");
  EXPECT_EQ(ask(session, backend_pid), pid);
}

TEST_F(Cancel, AStatementThatIsSeenRunningEnds) {
  connection session = open();
  connection observer = open();
  const std::string pid = ask(session, backend_pid);
  weft::future<result> running = start(session, "pg_sleep(3600)");
  EXPECT_THAT(ask(observer, activity, pid), ::testing::MatchesRegex("active: .*pg_sleep.*"));
  running.cancel();
  EXPECT_THROW(running.get(), weft::cancelled_error);
  EXPECT_THAT(ask(observer, activity, pid), ::testing::MatchesRegex("idle: .*pg_sleep.*"));
  EXPECT_EQ(ask(session, backend_pid), pid);
}

TEST_F(Cancel, ACancelledTaskSendsNothing) {
  connection session = open();
  ask(session, "CREATE TEMP SEQUENCE calls");
  std::stop_source stop;
  stop.request_stop();
  EXPECT_THROW(
      run(weft::with_stop_token(session.query("SELECT nextval('calls')"), stop.get_token())),
      weft::cancelled_error);
  EXPECT_EQ(ask(session, "SELECT nextval('calls')"), "1");
}

TEST_F(Cancel, ARequestThatCameTooEarlyIsRepeated) {
  connection session = open();
  const std::string pid = ask(session, backend_pid);
  std::stop_source stop;
  // One thread runs the query up to its first wait, and then stops it with most of it unsent.
  weft::work_stealing_pool one_thread({.threads = 1});
  weft::future<result> running = one_thread.spawn([&]() -> weft::task<result> {
    auto query = session.query("SELECT pg_sleep(3600), length($1)", std::string(8'000'000, 'x'));
    one_thread.execute([&] { stop.request_stop(); });
    co_return co_await weft::with_stop_token(std::move(query), stop.get_token());
  });
  EXPECT_THROW(running.get(), weft::cancelled_error);
  EXPECT_EQ(ask(session, backend_pid), pid);
}

/// Holds a cancel request up until its statement has succeeded. Requests go to the path that the
/// session connected to, and by then a listener of ours is there.
class LateCancel : public server_test {  // NOLINT(readability-identifier-naming)
 protected:
  void succeed_behind_a_request(std::chrono::milliseconds grace_period) {
    const std::filesystem::path detour = server_folder() / ".s.PGSQL.5432";
    std::filesystem::remove(detour);
    std::filesystem::create_symlink(server_socket_, detour);
    session_ = open({server_target() + " host='" + server_folder().string() + "'", grace_period});
    std::filesystem::remove(detour);
    weft::io::unix_listener requests = weft::io::unix_listener::bind(detour.string());

    connection gate = open();
    ask(gate, "SELECT pg_advisory_lock(-1)");
    running_ = start(*session_, "pg_advisory_xact_lock(-1), 'kept'");
    running_.cancel();
    request_ = run(requests.accept());
    ask(gate, "SELECT pg_advisory_unlock(-1)");
  }

  void deliver_the_request() {
    std::array<char, 16> packet{};
    run(request_.read_exactly(packet));
    weft::io::unix_stream server = run(weft::io::unix_stream::connect(server_socket_.string()));
    run(server.write_all(packet));
    EXPECT_EQ(run(server.read_some(packet)), 0U);
    run(request_.close());
  }

  std::filesystem::path server_socket_ = server_folder() / "data" / ".s.PGSQL.5432";
  std::optional<connection> session_;
  weft::future<result> running_;
  weft::io::unix_stream request_;
};

TEST_F(LateCancel, KeepsTheResultAndSparesTheNextStatement) {
  succeed_behind_a_request(1min);
  EXPECT_FALSE(running_.wait_for(200ms)) << "it returned with a request under way";
  deliver_the_request();
  EXPECT_EQ(running_.get().at(0, 2), "kept");
  EXPECT_EQ(ask(*session_, "SELECT 'spared', pg_sleep(0.1)"), "spared");
}

TEST_F(LateCancel, ThatIsNeverConfirmedKeepsTheResultButNotTheConnection) {
  succeed_behind_a_request(3s);
  EXPECT_EQ(running_.get().at(0, 2), "kept");
  EXPECT_FALSE(session_->is_open());
}

TEST_F(Cancel, AFrozenBackendCostsTheConnection) {
  connection session = open(options(200ms));
  const frozen backend(std::stoi(ask(session, backend_pid)));
  EXPECT_THROW(weft::sync_wait(weft::with_timeout(session.query("SELECT 1"), 200ms)),
               weft::timeout_error);
  EXPECT_FALSE(session.is_open());
  EXPECT_THAT([&] { ask(session, "SELECT 1"); }, fails_with("08006", "the connection is closed"));
}

TEST_F(Cancel, AFrozenServerHoldsUpNeitherTheTaskNorItsExecutor) {
  connection session = open(options(200ms));
  const frozen backend(std::stoi(ask(session, backend_pid)));
  const frozen postmaster(postmaster_pid());
  EXPECT_THROW(weft::sync_wait(weft::with_timeout(session.query("SELECT 1"), 200ms)),
               weft::timeout_error);
  EXPECT_FALSE(session.is_open());
}

TEST_F(Cancel, ManyAtRandomMomentsHitOnlyTheirOwnStatements) {
  const unsigned seed = std::random_device()();
  SCOPED_TRACE("seed " + std::to_string(seed));
  std::mt19937 random(seed);
  connection session = open();
  const std::string pid = ask(session, backend_pid);
  ask(session, "CREATE TEMP TABLE rounds (round int)");

  int kept = 0;
  for (int round = 0; round < 400; ++round) {
    const std::string number = std::to_string(round);
    const std::string seconds = round % 8 == 0 ? "3600" : std::to_string(random() % 3) + "e-3";
    const auto limit = round % 8 == 1 ? 1h : std::chrono::microseconds(random() % 3000);
    try {
      const result answer = run(weft::with_timeout(
          session.query("INSERT INTO rounds SELECT $1 FROM pg_sleep($2) RETURNING round", number,
                        seconds),
          limit));
      ASSERT_EQ(first_field(answer), number);
      ++kept;
    } catch (const weft::timeout_error&) {
      ASSERT_TRUE(session.is_reusable());
    }
    // Just those that returned took effect, and no request is left to hit this one.
    ASSERT_EQ(ask(session, "SELECT count(*), pg_sleep(0.002) FROM rounds"), std::to_string(kept));
  }
  EXPECT_GE(kept, 50);
  EXPECT_EQ(ask(session, backend_pid), pid);
}

}  // namespace
}  // namespace postgres::testing
