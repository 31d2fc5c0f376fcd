#include <sys/stat.h>

#include <fstream>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "server.hpp"

namespace postgres::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

using Connect = server_test;  // NOLINT(readability-identifier-naming)
using Query = server_test;    // NOLINT(readability-identifier-naming)

TEST_F(Connect, TheServerHasNoTcpPortAndUsesItsOwnFiles) {
  connection session = open();
  EXPECT_EQ(ask(session, "SHOW listen_addresses"), "");
  const std::string setting = "SELECT setting FROM pg_config WHERE name = $1";
  const std::string programs = ask(session, setting, "BINDIR");
  const std::string prefix = programs.substr(0, programs.find("/lib/postgresql/"));
  if (prefix == programs) return;  // Only Debian's layout is known.
  EXPECT_THAT(ask(session, setting, "SHAREDIR"), ::testing::StartsWith(prefix));
  EXPECT_THAT(ask(session, setting, "PKGLIBDIR"), ::testing::StartsWith(prefix));
}

TEST_F(Connect, FollowsLibpqToANewSocket) {
  // libpq turns the primary down, finds no standby, and connects to the primary again.
  connection session = open({.target = server_target() + " target_session_attrs=prefer-standby"});
  EXPECT_EQ(ask(session, "SELECT 1"), "1");
}

TEST_F(Connect, AFailureNamesItsCause) {
  EXPECT_THAT([&] { open({.target = server_target() + " dbname=missing"}); },
              fails_with("08001", "database \"missing\" does not exist"));
  EXPECT_THAT([&] { open({.target = server_target() + " colour=red"}); },
              fails_with("08001", "invalid connection option \"colour\""));
}

TEST_F(Connect, AFrozenServerCanBeTimedOut) {
  const frozen postmaster(postmaster_pid());
  EXPECT_THROW(run(weft::with_timeout(connection::open(options()), std::chrono::milliseconds(50))),
               weft::timeout_error);
}

TEST_F(Connect, TheThreadGoesOnWhileLibpqBlocks) {
  // Like a slow name server, this holds libpq up until somebody answers.
  const std::filesystem::path services = server_folder() / "services";
  ASSERT_EQ(::mkfifo(services.c_str(), 0600), 0);
  weft::work_stealing_pool one_thread({.threads = 1});
  weft::future<connection> opening =
      one_thread.spawn(connection::open({.target = server_target() + " service=slow"}));
  {
    std::ofstream answer(services);  // Opens once libpq has.
    EXPECT_TRUE(one_thread.submit([] {}).wait_for(std::chrono::minutes(1)));
    answer << "[slow]\napplication_name=patient\n";
  }
  connection session = opening.get();
  EXPECT_EQ(ask(session, "SHOW application_name"), "patient");
  std::filesystem::remove(services);
}

TEST_F(Query, GivesRowsColumnsAndNulls) {
  connection session = open();
  const result answer =
      run(session.query("VALUES ($1, $2), ($3, 'd')", "a", std::nullopt, std::string()));
  EXPECT_EQ(answer.rows(), 2);
  EXPECT_EQ(answer.columns(), 2);
  EXPECT_EQ(answer.at(0, 0), "a");
  EXPECT_EQ(answer.at(0, 1), std::nullopt);
  EXPECT_EQ(answer.at(1, 0), "");
  EXPECT_EQ(answer.command_tag(), "SELECT 2");
  EXPECT_THROW(static_cast<void>(answer.at(2, 0)), std::out_of_range);
  EXPECT_EQ(run(session.query("")).rows(), 0);
}

TEST_F(Query, HostileValuesStayText) {
  connection session = open();
  ask(session, "CREATE TEMP TABLE notes (note text)");
  for (const std::string value : {"'); DROP TABLE notes; --", "\\'; SELECT 1; --", "$1 $$ %s {}",
                                  "NULL", "\\N", "a\r\nb\t\x1b[2J", "żółć 🧵", ""}) {
    EXPECT_EQ(ask(session, "INSERT INTO notes VALUES ($1) RETURNING note", value), value);
  }
  EXPECT_EQ(ask(session, "SELECT count(note) FROM notes"), "8");
}

TEST_F(Query, TextIsUtf8WhateverTheDatabaseHolds) {
  connection session = open();
  ask(session, "DROP DATABASE IF EXISTS latin");
  ask(session, "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
  connection latin = open({.target = server_target() + " dbname=latin"});
  EXPECT_EQ(ask(latin, "SELECT length($1)", "é"), "1");
  EXPECT_THAT([&] { ask(session, "SELECT $1", "\xff"); }, fails_with("22021", "invalid byte"));
}

TEST_F(Query, WhatLibpqWouldCutIsRefused) {
  connection session = open();
  const std::string with_nul("SELECT 1\0 + 1", 13);
  EXPECT_THAT([&] { ask(session, "SELECT $1, $2", "a", with_nul); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("$2 holds a NUL")));
  EXPECT_THAT([&] { ask(session, with_nul); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("the statement holds a NUL")));
  EXPECT_THAT([&] { run(session.query("SELECT 1", std::vector<parameter>(65'536))); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("at most 65,535")));
  std::vector<parameter> huge;
  huge.emplace_back(std::string(std::size_t{1} << 30U, 'x'));
  EXPECT_THAT([&] { run(session.query("SELECT $1", std::move(huge))); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("$1 is too long")));
  EXPECT_EQ(ask(session, "SELECT 1"), "1");
}

TEST_F(Query, AnErrorCarriesTheServersMessageAndCode) {
  connection session = open();
  EXPECT_THAT([&] { ask(session, "SELECT 1 / $1", "0"); }, fails_with("22012", "division by zero"));
  EXPECT_THAT([&] { ask(session, "SELECT 1; SELECT 2"); },
              fails_with("42601", "multiple commands"));
  EXPECT_TRUE(session.is_reusable());
}

TEST_F(Query, ACommitThatFailsAfterTheRowsIsAnError) {
  connection session = open();
  ask(session, "CREATE TEMP TABLE ids (id int UNIQUE DEFERRABLE INITIALLY DEFERRED)");
  EXPECT_THAT([&] { ask(session, "INSERT INTO ids VALUES (1), (1) RETURNING id"); },
              fails_with("23505", "Key (id)=(1) already exists"));
  EXPECT_EQ(ask(session, "SELECT count(*) FROM ids"), "0");
}

TEST_F(Query, LargeParametersAndResultsArriveWhole) {
  connection session = open();
  std::string text;
  for (int i = 0; text.size() < 16'000'000; ++i) text += std::to_string(i);
  EXPECT_TRUE(ask(session, "SELECT $1", text) == text);

  const result many = run(session.query("SELECT generate_series(0, 199999)"));
  ASSERT_EQ(many.rows(), 200'000);
  for (int row = 0; row < many.rows(); ++row) ASSERT_EQ(many.at(row, 0), std::to_string(row));
}

TEST_F(Query, ReadsWhileItWrites) {
  // While the parameter is being sent, the server reports the parse tree, and waits to be read.
  connection session = open();
  ask(session, "SET client_min_messages = log");
  ask(session, "SET log_min_messages = panic");
  ask(session, "SET debug_print_parse = on");
  std::string sql = "SELECT length($1) WHERE 1 IN (1";
  for (int i = 0; i < 5000; ++i) sql += ", 1";
  EXPECT_EQ(ask(session, sql + ")", std::string(4'000'000, 'x')), "4000000");
}

}  // namespace
}  // namespace postgres::testing
