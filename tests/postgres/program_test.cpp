#include <csignal>
#include <string>

#include "server.hpp"

namespace postgres::testing {
namespace {

using Program = server_test;  // NOLINT(readability-identifier-naming)

template <class... Arguments>
weft::io::process_result run_program(const Arguments&... arguments) {
  return weft::sync_wait(weft::io::process::run(weft::io::command(POSTGRES_QUERIES, arguments...)));
}

TEST_F(Program, PrintsRowsOrWhatItDid) {
  const auto rows = run_program(server_target(), "VALUES ('a', NULL), ('NULL', E'\\t\\033é')");
  EXPECT_EQ(rows.status.code, 0) << rows.error;
  EXPECT_EQ(rows.output, "\"a\"\tNULL\n\"NULL\"\t\"\\t\\x1bé\"\n");
  EXPECT_EQ(run_program(server_target(), "CREATE TEMP TABLE t ()").output, "CREATE TABLE\n");
}

TEST_F(Program, EachValueIsOneParameter) {
  for (const std::string value : {"[1,2]", "[]", "{}", "", "-5", "--help", "%%", "'; SELECT 1"}) {
    const auto ended = run_program("-v", value, server_target(), "SELECT length($1)");
    EXPECT_EQ(ended.output, '"' + value + "\"\t\"" + std::to_string(value.size()) + "\"\n");
  }
}

TEST_F(Program, ARunThatFailsLeavesTheOthersAlone) {
  const auto ended = run_program(server_target(), "SELECT 'done' FROM pg_sleep($1)", "-c1",
                                 "-t3600", "-vsoon", "-v0");
  EXPECT_EQ(ended.status.code, 1);
  EXPECT_EQ(ended.output, "\"0\"\t\"done\"\n");
  EXPECT_THAT(ended.error, ::testing::HasSubstr("\"soon\"\tSQLSTATE 22P02: \"invalid input"));
}

TEST_F(Program, EachRunHasItsOwnTimeLimit) {
  const auto ended =
      run_program(server_target(), "SELECT pg_sleep($1)", "-c1", "-t0.2", "-v3600", "-v7200");
  EXPECT_EQ(ended.status.code, 1);
  EXPECT_THAT(ended.error, ::testing::HasSubstr("\"3600\"\ttimed out after 0.2 s\n"));
  EXPECT_THAT(ended.error, ::testing::HasSubstr("\"7200\"\ttimed out after 0.2 s\n"));
}

TEST_F(Program, AServerThatIsNotThereIsNamed) {
  const std::string nowhere = (server_folder() / "nowhere").string();
  const auto ended = run_program("host='" + nowhere + "'", "SELECT 1");
  EXPECT_EQ(ended.status.code, 1);
  EXPECT_THAT(ended.error, ::testing::HasSubstr(nowhere));
}

TEST_F(Program, HasNoDefaultTargetAndRefusesBadOptions) {
  EXPECT_EQ(run_program().status.code, 2);
  for (const char* target : {"", " ", "shop"}) {
    const auto ended = run_program(target, "SELECT 1");
    EXPECT_EQ(ended.status.code, 2);
    EXPECT_THAT(ended.error, ::testing::HasSubstr("give a connection string"));
  }
  for (const char* option : {"-c0", "-c1.5", "-t0", "-tnan", "--colour"}) {
    EXPECT_EQ(run_program(server_target(), "SELECT 1", option).status.code, 2) << option;
  }
}

TEST_F(Program, CtrlCCancelsOnTheServerAndEndsItEvenIfThatIsFrozen) {
  connection observer = open();
  for (const bool is_frozen : {false, true}) {
    // The first run takes the lock, and the second gives it back from inside its statement.
    const weft::io::command command(
        POSTGRES_QUERIES, server_target(),
        "SELECT pg_backend_pid(), CASE WHEN $1 THEN pg_advisory_lock(-3)::text "
        "ELSE pg_advisory_unlock(-3) || pg_sleep(3600)::text END",
        "-c1", "-t3600", "-vtrue", "-vfalse");
    weft::io::process program =
        run(weft::io::process::start(command, {.output = weft::io::stdio::pipe}));
    weft::io::buffered_reader output(program.output());
    const std::string line = weft::sync_wait(output.read_line()).value();
    const std::string pid = std::to_string(std::stoi(line.substr(line.find('\t') + 2)));
    ask(observer, "SELECT pg_advisory_xact_lock(-3)");

    std::optional<frozen> postmaster;
    if (is_frozen) postmaster.emplace(postmaster_pid());
    program.send_signal(SIGINT);
    EXPECT_EQ(run(program.wait()).signal, SIGINT);
    EXPECT_EQ(ask(observer,
                  "SELECT count(*) FROM pg_stat_activity WHERE pid = $1 AND state = 'active'", pid),
              is_frozen ? "1" : "0");
  }
}

}  // namespace
}  // namespace postgres::testing
