#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include "examples/child_process.hpp"
#include "support/scratch_folder.hpp"

namespace weft::testing::word_count_tests {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using ::testing::HasSubstr;

/// Lines, words and bytes.
using counts = std::tuple<std::int64_t, std::int64_t, std::int64_t>;

counts total_of(const process_outcome& outcome) {
  EXPECT_THAT(outcome.output, ::testing::EndsWith(" total\n")) << outcome.errors;
  const std::string& text = outcome.output;
  std::istringstream last_line(text.substr(text.rfind('\n', text.size() - 2) + 1));
  counts total;
  last_line >> std::get<0>(total) >> std::get<1>(total) >> std::get<2>(total);
  return total;
}

counts count(std::vector<std::string> command) {
  const process_outcome outcome = child_process(std::move(command)).finish();
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
  return total_of(outcome);
}

class WordCount : public ::testing::Test {
 protected:
  fs::path write(const fs::path& name, const std::string& text) const {
    fs::create_directories((folder / name).parent_path());
    std::ofstream(folder / name) << text;
    return folder / name;
  }

  fs::path make_pipe() const {
    checked(::mkfifo((folder / "pipe").c_str(), 0600), "mkfifo");
    return folder / "pipe";
  }

  counts count_text(const std::string& text) const { return count({program, write("file", text)}); }

  const std::string program = EXAMPLE_PROGRAM;
  const scratch_folder scratch;
  const fs::path& folder = scratch.path();
};

TEST_F(WordCount, LinesAreNewlines) {
  EXPECT_EQ(count_text(""), counts(0, 0, 0));
  EXPECT_EQ(count_text("one\ntwo"), counts(1, 2, 7));
  EXPECT_EQ(count_text("one\r\ntwo\r\n\r\n"), counts(3, 2, 12));
}

TEST_F(WordCount, OnlyAsciiWhiteSpaceEndsAWord) {
  EXPECT_EQ(count_text(" a\tb\vc\fd\re "), counts(0, 5, 11));
  EXPECT_EQ(count_text("größe\u00a0日本 \0\xff\n"s), counts(1, 2, 19));
}

TEST_F(WordCount, AWordThatCrossesBuffersAndStripesCountsOnce) {
  EXPECT_EQ(count_text(std::string(2'200'000, 'x')), counts(0, 1, 2'200'000));
}

TEST_F(WordCount, BuffersMayBeCutBeforeWithinAndAfterAWord) {
  std::string text;
  for (int i = 0; i < 1'100'000; ++i) text += "ab\n";  // Powers of two fall on all three places.
  EXPECT_EQ(count_text(text), counts(1'100'000, 1'100'000, 3'300'000));
}

TEST_F(WordCount, EachPathGetsALineAndNoWordRunsIntoTheNextFile) {
  write("tree/a", "one");
  write("tree/deep/er/b", "two");
  const process_outcome outcome =
      child_process({program, folder / "tree", write("c", "three\n")}).finish();
  EXPECT_THAT(outcome.output, ::testing::ContainsRegex("^ +0 +2 +6 .*/tree\n +1 +1 +6 .*/c\n"));
  EXPECT_EQ(total_of(outcome), counts(1, 3, 12));
}

TEST_F(WordCount, OnlyNamedLinksAreFollowed) {
  fs::create_symlink(write("tree/file", "word\n"), folder / "tree/to_file");
  fs::create_symlink(folder / "tree", folder / "tree/circle");
  fs::create_symlink("nowhere", folder / "tree/dangling");
  EXPECT_EQ(count({program, folder}), counts(1, 1, 5));
  EXPECT_EQ(count({program, folder / "tree/to_file", folder / "tree/circle"}), counts(2, 2, 10));
}

TEST_F(WordCount, APipeMetOnTheWalkIsSkipped) {
  make_pipe();
  write("file", "word\n");
  EXPECT_EQ(count({program, folder}), counts(1, 1, 5));
}

TEST_F(WordCount, ANamedPipeIsReadToItsEnd) {
  const fs::path pipe = make_pipe();
  child_process counter({program, pipe});
  std::ofstream(pipe) << "one tw" << std::flush << "o\n";
  EXPECT_EQ(total_of(counter.finish()), counts(1, 2, 8));
}

TEST_F(WordCount, AFileWhoseSizeIsWrongIsCountedAsItReads) {
  // The first claims to be empty, and the second to fill a page.
  for (const char* path : {"/proc/version", "/sys/devices/system/cpu/possible"}) {
    std::ifstream file(path);
    if (!file) continue;  // Not every container mounts /sys.
    const std::string text(std::istreambuf_iterator<char>(file), {});
    EXPECT_EQ(count({program, path}), count_text(text)) << path;
  }
}

TEST_F(WordCount, UnreadablePathsAreNamedAndTheRestIsCounted) {
  const process_outcome outcome =
      child_process({program, folder / "missing", "/proc/self/mem", write("file", "word\n")})
          .finish();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.errors, HasSubstr("/missing: No such file or directory\n"));
  EXPECT_THAT(outcome.errors, HasSubstr("word_count: /proc/self/mem: "));
  EXPECT_EQ(total_of(outcome), counts(1, 1, 5));
}

TEST_F(WordCount, ANameStaysText) {
  const process_outcome outcome =
      child_process({program, write("a\nb", "word\n"), folder / "\x1b[2J"}).finish();
  EXPECT_THAT(outcome.output, HasSubstr("/a\\nb\"\n"));
  EXPECT_THAT(outcome.errors, HasSubstr("/\\x1b[2J\": No such file"));
}

TEST_F(WordCount, FewFilesAreOpenAtOnce) {
  for (int i = 0; i < 300; ++i) write(std::to_string(i), "word\n");
  // Each worker takes descriptors too.
  EXPECT_EQ(count({"sh", "-c", R"(ulimit -n $((60 + 3 * $(nproc))) && exec "$@")", "sh", program,
                   folder}),
            counts(300, 300, 1500));
}

TEST_F(WordCount, ProgressShowsOnATerminal) {
  const c_file screen(::fdopen(checked(::posix_openpt(O_RDWR | O_NOCTTY), "openpt"), "r"),
                      std::fclose);
  checked(::unlockpt(::fileno(screen.get())), "unlockpt");
  std::array<char, 64> name{};
  ASSERT_EQ(::ptsname_r(::fileno(screen.get()), name.data(), name.size()), 0);
  const c_file terminal(std::fopen(name.data(), "w"), std::fclose);
  const fs::path pipe = make_pipe();
  child_process counter({program, pipe}, ::fileno(terminal.get()));
  std::ofstream writer(pipe);  // Keeps the count going.
  std::string shown;
  while (!shown.ends_with("\r0 files, 0 MB")) {
    shown += static_cast<char>(checked(std::fgetc(screen.get()), "read"));
  }
  writer.close();
  EXPECT_EQ(counter.finish().status, 0);
}

TEST_F(WordCount, WithoutAPathItCountsItsOwnSources) {
  const process_outcome outcome = child_process({program}).finish();
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_THAT(outcome.output, HasSubstr("/examples\n"));
  EXPECT_GT(std::get<0>(total_of(outcome)), 1000);
}

}  // namespace
}  // namespace weft::testing::word_count_tests
