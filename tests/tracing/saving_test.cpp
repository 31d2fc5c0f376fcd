// The three ways to a file: a call, a stall, and the environment.

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <system_error>

#include "support/child.hpp"
#include "tracing/saved_trace.hpp"

namespace tracing {
namespace {

namespace fs = std::filesystem;
using ::testing::ThrowsMessage;
using weft::testing::expect_in_child;

auto fails_with(const std::string& first, const std::string& second) {
  return ThrowsMessage<std::system_error>(AllOf(HasSubstr(first), HasSubstr(second)));
}

class Saving : public ::testing::Test {
 protected:
  ~Saving() override { weft::stop_tracing(); }

  /// Calls `first` in a job, which then stalls until the log has a line on the trace. Returns that.
  static std::string stall_until_saved(const std::function<void()>& first = [] {}) {
    const captured_log log;
    const auto stall = [&] {
      first();
      weft::detail::this_thread.home->checkpoint();  // The stall counts from here.
      for (std::size_t count = 1;; ++count) {
        std::string line = log.wait_for(count)[count - 1];
        if (line.find("the trace") != std::string::npos) return line;
      }
    };
    weft::work_stealing_pool pool({.threads = 1, .stall_threshold = 10ms});
    return pool.submit(stall, {.name = "culprit"}).get();
  }

  scratch_folder folder;
  const std::string file = folder / "trace.json";
};

TEST_F(Saving, NamesTheFileAndTheCauseOfAFailureAndKeepsTheEvents) {
  weft::start_tracing();
  weft::thread_pool({.core_threads = 1}).submit([] {}, {.name = "kept"}).get();
  const auto saving_to = [](std::string path) { return [path] { weft::save_trace(path); }; };
  EXPECT_THAT(saving_to(folder / "no\nfolder/t"), fails_with("no\\nfolder/t'", "No such file"));
  EXPECT_THAT(saving_to(folder.path()), fails_with(folder.path(), "Is a directory"));
  EXPECT_THAT(saving_to("/dev/full"), fails_with("'/dev/full'", "No space left"));
  EXPECT_THAT(saving_to(""), fails_with("trace to ''", "No such file"));
  EXPECT_THAT(saving_to(file + '\0' + "x"), fails_with("json\\x00x'", "Invalid argument"));
  EXPECT_TRUE(fs::is_empty(folder.path()));
  EXPECT_THAT(names_of(saved_trace::now().slices()), ElementsAre("kept"));
}

TEST_F(Saving, ReplacesALongerFile) {
  std::ofstream(file) << std::string(100'000, 'x');
  weft::start_tracing();
  weft::save_trace(file);
  EXPECT_THAT(saved_trace(file).slices(), IsEmpty());
}

TEST_F(Saving, AStallSavesTheTraceWithTheJobThatIsStuck) {
  weft::start_tracing();
  const auto ask_for_file = [&] { weft::start_tracing({.stall_file = file}); };
  EXPECT_THAT(stall_until_saved(ask_for_file),
              HasSubstr("saved the trace of the stall to '" + file + "'"));
  EXPECT_EQ(saved_trace(file).slices("culprit").at(0).args.at("unfinished"), true);
}

TEST_F(Saving, AStallFileThatCannotBeWrittenIsRefusedAtTheStart) {
  const auto starting_with = [](std::string path) {
    return [path] { weft::start_tracing({.stall_file = path}); };
  };
  EXPECT_THAT(starting_with(folder / "none/t"), fails_with("stall_file", "No such file"));
  EXPECT_THAT(starting_with(folder.path()), fails_with("stall_file", "Is a directory"));
}

TEST_F(Saving, AStallFileThatFailsLaterIsLogged) {
  weft::start_tracing({.stall_file = file});
  EXPECT_TRUE(fs::remove(folder.path()));  // The check has left nothing in it.
  EXPECT_THAT(stall_until_saved(), AllOf(HasSubstr("not saved"), HasSubstr(file)));
}

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment, or calls exit.

/// The child is a new process that runs the test from its start, so it learns of the parent's
/// folder from the environment, as a user's program does.
class TraceVariable : public Saving {
 protected:
  TraceVariable() { ::setenv("WEFT_TRACE", file.c_str(), /*overwrite=*/0); }
  ~TraceVariable() override { ::unsetenv("WEFT_TRACE"); }

  void exit_child(int status) const {
    fs::remove(folder.path());  // The child's own.
    std::exit(status);
  }
};

TEST_F(TraceVariable, GivesATraceAtExitThatIncludesAStaticPoolsLastJob) {
  expect_in_child([&] {
    static weft::thread_pool pool({.core_threads = 1});
    pool.submit([] {}, {.name = "last"}).get();
    exit_child(0);
  });
  EXPECT_THAT(names_of(saved_trace(file).slices()), ElementsAre("last"));
}

TEST_F(TraceVariable, GivesATraceIfAJobCallsExit) {
  const auto child = [&] {
    weft::work_stealing_pool pool({.threads = 1, .stall_threshold = 0s});
    pool.submit([&] { exit_child(3); }, {.name = "exits"}).get();
  };
  expect_in_child(child, 3);
  EXPECT_EQ(saved_trace(file).slices("exits").at(0).args.at("unfinished"), true);
}

TEST_F(TraceVariable, IsRelativeToTheFolderInWhichTracingBegan) {
  expect_in_child([&] {
    fs::current_path(fs::path(std::getenv("WEFT_TRACE")).parent_path());
    ::setenv("WEFT_TRACE", "trace.json", 1);
    weft::sync_wait(weft::yield());
    fs::current_path("/proc");
    exit_child(0);
  });
  EXPECT_THAT(saved_trace(file).slices(), Not(IsEmpty()));
}

TEST_F(TraceVariable, SavesAStallBesideItsFile) {
  expect_in_child([&] {
    weft::sync_wait(weft::yield());
    stall_until_saved();
    fs::remove(folder.path());
  });
  EXPECT_THAT(saved_trace(folder / "trace.stall.json").events("X"), Not(IsEmpty()));
}

TEST_F(TraceVariable, IsLeftAloneByAForkedChildThatExits) {
  expect_in_child([&] {
    weft::sync_wait(weft::yield());
    weft::testing::status_of_fork([] { std::exit(0); });
    fs::remove(folder.path());
  });
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST_F(TraceVariable, ThatCannotBeWrittenFailsEveryNewExecutor) {
  expect_in_child([&] {
    fs::remove(folder.path());
    ::setenv("WEFT_TRACE", file.c_str(), 1);
    const auto refusal = fails_with(file + "', which WEFT_TRACE names", "No such file");
    EXPECT_THAT([] { weft::work_stealing_pool(); }, refusal);
    EXPECT_THAT([] { weft::sync_wait(weft::yield()); }, refusal);
  });
}

TEST_F(TraceVariable, ThatFailsAtExitIsLogged) {
  const auto child = [&] {
    ::setenv("WEFT_TRACE", "/dev/full", 1);
    weft::sync_wait(weft::yield());
    exit_child(0);
  };
  expect_in_child(child, 0, "the trace was not saved: .*/dev/full.*No space left");
}

// NOLINTEND(concurrency-mt-unsafe)

}  // namespace
}  // namespace tracing
