// What a child process is given, and why one cannot start.

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <random>
#include <stdexcept>
#include <vector>

#include <weft/detail/signal_mask.hpp>

#include "child_support.hpp"
#include "support/child.hpp"
#include "support/descriptor_limit.hpp"

namespace weft::testing::io_tests {
namespace {

void write_program(const std::filesystem::path& path, std::string_view text, int mode = 0755) {
  std::ofstream(path) << text;
  std::filesystem::permissions(path, static_cast<std::filesystem::perms>(mode));
}

task<> expect_refusal(command program, std::errc code, std::string text) {
  const failure failed = co_await failure_of(process::start(std::move(program)));
  EXPECT_EQ(failed.code, code) << failed.what;
  EXPECT_THAT(failed.what, HasSubstr(text));
}

CHILD_TEST(ChildStart, ArgumentsArriveAsTheyAre) {
  std::mt19937 random(7);
  std::vector<std::string> arguments{"", "two words", "$HOME", "*", "a;b", "'", "\n"};
  for (int i = 0; i < 50; ++i) {
    for (char& each : arguments.emplace_back(random() % 40, ' ')) {
      each = static_cast<char>(1 + (random() % 255));
    }
  }
  std::string expected;
  for (const std::string& each : arguments) expected += each + '\0';
  const std::string seen = co_await output_of(command("printf", "%s\\0").add_arguments(arguments));
  EXPECT_EQ(seen, expected);
}

CHILD_TEST(ChildStart, TemporariesAreSafeInTheStatementThatAwaits) {
  const std::string text(100, 'x');
  const std::filesystem::path path = text;
  const process_result listed = co_await process::run({"echo", text, text + "y", path});
  EXPECT_EQ(listed.output, text + " " + text + "y " + text + "\n");
  const process_result fed = co_await process::run({"cat"}, {.input = text + "z"});
  EXPECT_EQ(fed.output, text + "z");
  const process_result built =
      co_await with_timeout(process::run(command("env").clear_env().set_env("A", text)), 1h);
  EXPECT_EQ(built.output, "A=" + text + "\n");
  process child = co_await process::start({"test", std::string_view(text)}, {.error = stdio::null});
  const exit_status status = co_await child.wait();
  EXPECT_TRUE(status.success());
}

CHILD_TEST(ChildStart, TheEnvironmentIsInheritedAndChanged) {
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs.
  for (const char* name : {"WEFT_KEPT", "WEFT_SET", "WEFT_GONE"}) ::setenv(name, "old", 1);
  const std::string seen =
      co_await output_of(command("env").set_env("WEFT_SET", "a=b").unset_env("WEFT_GONE"));
  EXPECT_THAT(seen, HasSubstr("WEFT_KEPT=old\n"));
  EXPECT_THAT(seen, HasSubstr("WEFT_SET=a=b\n"));
  EXPECT_THAT(seen, ::testing::Not(HasSubstr("WEFT_SET=old")));
  EXPECT_THAT(seen, ::testing::Not(HasSubstr("WEFT_GONE")));
  EXPECT_STREQ(std::getenv("WEFT_SET"), "old");
  for (const char* name : {"WEFT_KEPT", "WEFT_SET", "WEFT_GONE"}) ::unsetenv(name);
  // NOLINTEND(concurrency-mt-unsafe)
}

CHILD_TEST(ChildStart, TheProgramIsFoundFromTheChildsPathAndDirectory) {
  const scratch_folder folder;
  for (const char* name : {"a/tool", "b", "c"}) std::filesystem::create_directories(folder / name);
  write_program(folder / "b/tool", "not executable", 0644);
  write_program(folder / "c/tool", "#!/bin/sh\npwd -P\n");
  const std::string expected = std::filesystem::canonical(folder / ".").string() + "\n";

  command searched("tool");
  searched.set_directory(folder / ".").set_env("PATH", "missing:a:b:c");
  const std::string by_search = co_await output_of(searched);
  EXPECT_EQ(by_search, expected);
  const std::string by_path = co_await output_of(command("c/tool").set_directory(folder / "."));
  EXPECT_EQ(by_path, expected);
  co_await expect_refusal(searched.set_env("PATH", "a:b"), std::errc::permission_denied, "b/tool");
}

CHILD_TEST(ChildStart, AnotherDirectoryGetsNoStalePwd) {
  const process_result printed =
      co_await process::run(command("printenv", "PWD").set_directory("/"));
  EXPECT_EQ(printed.output, "");
}

task<> write_and_run(std::filesystem::path path) {
  for (int i = 0; i < 25; ++i) {
    file script = co_await file::open(path, file_mode::write, std::filesystem::perms::owner_all);
    co_await write_and_close(script, "#!/bin/sh\necho ran\n");
    const std::string output = co_await output_of(command(path));
    EXPECT_EQ(output, "ran\n");
  }
}

TEST(ChildStart, AProgramThatWasJustWrittenRunsWhileOtherWorkersStartChildren) {
  const scratch_folder folder;
  work_stealing_pool pool({.threads = 4});
  pool.spawn(when_all(write_and_run(folder / "a"), write_and_run(folder / "b"),
                      write_and_run(folder / "c"), write_and_run(folder / "d")))
      .get();
}

CHILD_TEST(ChildStart, AnErrorNamesItsCause) {
  constexpr std::errc missing = std::errc::no_such_file_or_directory;
  const scratch_folder folder;
  write_program(folder / "bare", "exit 0\n");
  write_program(folder / "orphan", "#!/no/such/interpreter\n");
  write_program(folder / "text", "", 0644);
  co_await expect_refusal({"weft-absent"}, missing, "weft: start weft-absent (not in PATH)");
  co_await expect_refusal({"/no/such"}, missing, "weft: start /no/such: ");
  co_await expect_refusal(command("true").set_directory("/no/such"), missing,
                          "weft: start true in the directory /no/such: ");
  co_await expect_refusal(command("true").set_directory(folder / "text"),
                          std::errc::not_a_directory, "in the directory");
  co_await expect_refusal({folder / "bare"}, std::errc::executable_format_error, "needs a #! line");
  co_await expect_refusal({folder / "orphan"}, missing, "orphan (its interpreter is missing)");
  co_await expect_refusal({folder / "text"}, std::errc::permission_denied, "text");
  co_await expect_refusal({"/"}, std::errc::is_a_directory, "start /");
  co_await expect_refusal({"true", std::string(std::size_t{4} << 20U, 'x')},
                          std::errc::argument_list_too_long, "true");
}

TEST(ChildStart, WhatTheSystemWouldMisreadIsRefused) {
  const std::string nul("a\0b", 3);
  EXPECT_THROW(command{""}, std::invalid_argument);
  EXPECT_THROW(command{nul}, std::invalid_argument);
  command program("true");
  EXPECT_THROW(program.add_argument(nul), std::invalid_argument);
  EXPECT_THROW(program.set_env("A", nul), std::invalid_argument);
  EXPECT_THROW(program.set_env(nul, ""), std::invalid_argument);
  EXPECT_THROW(program.set_env("A=B", ""), std::invalid_argument);
  EXPECT_THROW(program.unset_env(""), std::invalid_argument);
  EXPECT_THROW(program.set_directory(nul), std::invalid_argument);
  EXPECT_THROW(program.set_directory(""), std::invalid_argument);
  EXPECT_THROW(program.set_grace_period(-1s), std::invalid_argument);
  EXPECT_THROW(static_cast<void>(process::run(program, {.max_output = -1})), std::invalid_argument);
}

CHILD_TEST(ChildStart, OnlyAPipedStreamHasAnEndHere) {
  process child =
      co_await process::start(shell("cat; echo lost >&2"), {stdio::pipe, stdio::pipe, stdio::null});
  const auto ask_for_error = [&] { static_cast<void>(child.error()); };
  EXPECT_THAT(ask_for_error,
              ::testing::ThrowsMessage<std::logic_error>(HasSubstr("{.error = io::stdio::pipe}")));
  co_await write_and_close(child.input(), "text");
  const std::string echoed = co_await read_to_end(child.output());
  EXPECT_EQ(echoed, "text");
  const exit_status status = co_await child.wait();
  EXPECT_TRUE(status.success());
  child = process();
  EXPECT_THROW(static_cast<void>(child.wait()), std::logic_error);
}

TEST(ChildStart, StreamsAreInheritedByDefault) {
  expect_in_child(
      [] { sync_wait(sync_wait(process::start(shell("echo from the child >&2"))).wait()); }, 0,
      "from the child");
}

CHILD_TEST(ChildStart, NoOtherDescriptorIsInherited) {
  const int inheritable = ::open("/dev/null", O_RDONLY);
  const std::string seen = co_await output_of({"ls", "/proc/self/fd"});
  ::close(inheritable);
  EXPECT_EQ(seen, "0\n1\n2\n3\n");  // The last is the folder that `ls` reads.
}

TEST(ChildStart, PipesWorkWhileTheStandardStreamsAreClosed) {
  expect_in_child([] {
    ::close(STDIN_FILENO);
    ::close(STDOUT_FILENO);
    const process_result result =
        sync_wait(process::run(shell("cat; echo b >&2").set_directory("/"), {.input = "a"}));
    EXPECT_EQ(result.output + result.error, "ab\n");
    EXPECT_LT(::fcntl(STDIN_FILENO, F_GETFD), 0);
    EXPECT_LT(::fcntl(STDOUT_FILENO, F_GETFD), 0);
  });
}

TEST(ChildStart, NoSignalIsBlockedAndOnlySighupStaysIgnored) {
  expect_in_child([] {
    for (const int number : {SIGHUP, SIGPIPE, SIGTERM}) std::signal(number, SIG_IGN);
    detail::block_signals_on_this_thread();
    const std::string seen = sync_wait(output_of({"cat", "/proc/self/status"}));
    const auto mask = [&](std::string_view field) {
      return std::stoull(seen.substr(seen.find(field) + field.size()), nullptr, 16);
    };
    EXPECT_EQ(mask("SigBlk:"), 0U);
    EXPECT_EQ(mask("SigIgn:") & 0x7fff'ffffU, 1U << (SIGHUP - 1U));  // The next two are glibc's.
  });
}

TEST(ChildStart, AnIgnoredSigchldIsRefusedWithTheFix) {
  expect_in_child([] {
    std::signal(SIGCHLD, SIG_IGN);
    const failure failed = sync_wait(failure_of(process::run({"true"})));
    EXPECT_EQ(failed.kind, failure::logic);
    EXPECT_THAT(failed.what, HasSubstr("std::signal(SIGCHLD, SIG_DFL)"));
  });
}

CHILD_TEST(ChildStart, AProgramDoesNotRunUnlessThereAreDescriptorsForIt) {
  const scratch_folder folder;
  const command program = command("touch", "ran").set_directory(folder / ".");
  co_await output_of({"true"});  // The backend has what it needs from here on.
  failure failed;
  int limit = 3;
  for (; limit < 1000; ++limit) {
    {
      const descriptor_limit few(limit);
      failed = co_await failure_of(process::run(program, {.input = "a"}));
    }
    if (failed.code != std::errc::too_many_files_open) break;
    EXPECT_FALSE(std::filesystem::exists(folder / "ran"));
    EXPECT_TRUE(has_no_child());
  }
  EXPECT_GT(limit, 8);
  EXPECT_EQ(failed.kind, failure::none) << failed.what;
}

CHILD_TEST(ChildStart, ACancelledTaskStartsNothing) {
  std::stop_source stop;
  stop.request_stop();
  const failure started =
      co_await failure_of(with_stop_token(process::start({"true"}), stop.get_token()));
  EXPECT_EQ(started.kind, failure::cancelled);
  const failure ran =
      co_await failure_of(with_stop_token(process::run({"weft-absent"}), stop.get_token()));
  EXPECT_EQ(ran.kind, failure::cancelled);
}

}  // namespace
}  // namespace weft::testing::io_tests
