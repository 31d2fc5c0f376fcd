// Descriptors 0, 1 and 2 as streams, whatever a shell or a service manager has made of them.

#include <fcntl.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>

#include "io_support.hpp"
#include "support/child.hpp"

namespace weft::testing::io_tests::standard_streams {
namespace {

struct standard_stream {
  int number;
  file (*open)();
  const char* name;
};

constexpr standard_stream input{STDIN_FILENO, standard_input, "standard input"};
constexpr standard_stream output{STDOUT_FILENO, standard_output, "standard output"};
constexpr standard_stream error{STDERR_FILENO, standard_error, "standard error"};

/// Puts `fd` in the place of a standard stream, or nothing if it is negative. The stream must
/// still be open in the end, with the same flags.
class redirection {
 public:
  redirection(const standard_stream& stream, int fd)
      : number_(stream.number), usual_(::fcntl(number_, F_DUPFD_CLOEXEC, 3)) {
    if (fd >= 0) ::dup2(fd, number_);
    ::close(fd >= 0 ? fd : number_);
    flags_ = flags();
  }
  redirection(const redirection&) = delete;
  redirection& operator=(const redirection&) = delete;
  ~redirection() {
    EXPECT_EQ(flags(), flags_);
    ::dup2(usual_, number_);
    ::close(usual_);
  }

  [[nodiscard]] bool has_same_flags() const { return flags() == flags_; }

 private:
  [[nodiscard]] std::pair<int, int> flags() const {
    return {::fcntl(number_, F_GETFL), ::fcntl(number_, F_GETFD)};
  }

  int number_;
  int usual_;
  std::pair<int, int> flags_;
};

#define STANDARD_STREAMS_TEST(name)                     \
  task<> child_##name();                                \
  TEST(StandardStreams, name) {                         \
    expect_in_child([] { sync_wait(child_##name()); }); \
  }                                                     \
  task<> child_##name()

/// Blocking descriptors: the one to redirect to, and its other end.
struct link {
  int near = -1;
  int far = -1;
};

link new_terminal() {
  const int far = ::posix_openpt(O_RDWR | O_NOCTTY);
  std::array<char, 64> path{};
  EXPECT_EQ(::unlockpt(far), 0);
  EXPECT_EQ(::ptsname_r(far, path.data(), path.size()), 0);
  return {.near = ::open(path.data(), O_RDWR | O_NOCTTY), .far = far};
}

enum class medium : std::uint8_t { pipe, socket, terminal };
constexpr std::array all_media{medium::pipe, medium::socket, medium::terminal};

link new_link(medium kind, const standard_stream& stream) {
  if (kind == medium::terminal) {
    const link made = new_terminal();
    termios raw{};
    ::cfmakeraw(&raw);
    raw.c_cflag |= CREAD | B38400;
    EXPECT_EQ(::tcsetattr(made.near, TCSANOW, &raw), 0);
    return made;
  }
  std::array<int, 2> ends{};
  EXPECT_EQ(kind == medium::pipe ? ::pipe(ends.data())
                                 : ::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()),
            0);
  if (stream.number != STDIN_FILENO) std::swap(ends[0], ends[1]);
  return {.near = ends[0], .far = ends[1]};
}

STANDARD_STREAMS_TEST(InputWaitsWithoutAThreadAndCanBeCancelled) {
  const std::string sent = pattern(300'000);
  for (const medium kind : all_media) {
    const link ends = new_link(kind, input);
    const redirection redirected(input, ends.near);
    descriptor far = descriptor::adopt(ends.far);
    file in = standard_input();
    const failure silence = co_await failure_of(with_timeout(read_text(in, 1), 1ms));
    EXPECT_EQ(silence.kind, failure::timeout);
    const auto both = co_await when_all(read_text(in, sent.size()), far.write_all(sent));
    EXPECT_TRUE(std::get<0>(both) == sent);
    EXPECT_TRUE(redirected.has_same_flags());
    co_await far.close();
    const std::string rest = co_await io_tests::read_to_end(in);
    EXPECT_EQ(rest, "");
  }
}

STANDARD_STREAMS_TEST(OutputThatNobodyReadsCanBeCancelledAndGoesOn) {
  const std::string sent = pattern(1'000'000);
  for (const standard_stream& stream : {output, error}) {
    for (const medium kind : all_media) {
      const link ends = new_link(kind, stream);
      const redirection redirected(stream, ends.near);
      descriptor far = descriptor::adopt(ends.far);
      file out = stream.open();
      const failure full = co_await failure_of(with_timeout(out.write_all(sent), 5ms));
      EXPECT_EQ(full.kind, failure::timeout);
      EXPECT_TRUE(redirected.has_same_flags());
      const auto both = co_await when_all(read_text(far, sent.size()),
                                          out.write_all(std::string_view(sent).substr(full.bytes)));
      EXPECT_TRUE(std::get<0>(both) == sent);
    }
  }
}

STANDARD_STREAMS_TEST(OutputWhoseReaderIsGoneFailsWithoutASignal) {
  for (const medium kind : all_media) {
    const link ends = new_link(kind, output);
    const redirection redirected(output, ends.near);
    ::close(ends.far);
    file out = standard_output();
    const failure gone = co_await failure_of(out.write_all("anyone?"));
    EXPECT_EQ(gone.code, kind == medium::terminal ? std::errc::io_error : std::errc::broken_pipe);
    EXPECT_THAT(gone.what, HasSubstr("write standard output"));
  }
}

STANDARD_STREAMS_TEST(ATerminalGivesLinesAndEndsAtControlD) {
  const link ends = new_terminal();
  const redirection redirected(input, ends.near);
  descriptor keyboard = descriptor::adopt(ends.far);
  file in = standard_input();
  co_await keyboard.write_all("one\ntwo\n\x04");
  const std::string typed = co_await io_tests::read_to_end(in);
  EXPECT_EQ(typed, "one\ntwo\n");
}

STANDARD_STREAMS_TEST(InputFromAFileSharesItsOffset) {
  const scratch_folder folder;
  std::ofstream(folder / "input") << "abcdef";
  const redirection redirected(input, ::open((folder / "input").c_str(), O_RDONLY));
  char first = 0;
  EXPECT_EQ(::read(STDIN_FILENO, &first, 1), 1);
  file in = standard_input();
  const std::string next = co_await read_text(in, 3);
  EXPECT_EQ(next, "bcd");
  co_await in.close();
  EXPECT_EQ(::lseek(STDIN_FILENO, 0, SEEK_CUR), 4);
}

STANDARD_STREAMS_TEST(WritersToOneFileDoNotOverwriteEachOther) {
  static_cast<void>(current_backend());  // A fallback to epoll is logged now, and not to the file.
  const scratch_folder folder;
  for (const int mode : {O_TRUNC, O_APPEND}) {
    std::ofstream(folder / "log") << "old ";
    const redirection to_log(output, ::open((folder / "log").c_str(), O_WRONLY | mode));
    const redirection to_output(error, ::dup(STDOUT_FILENO));
    file out = standard_output();
    file err = standard_error();
    co_await out.write_all("one ");
    EXPECT_EQ(::write(STDOUT_FILENO, "two ", 4), 4);
    co_await err.write_all("three ");
    co_await out.write_all("four");
    file log = co_await file::open(folder / "log");
    const std::string written = co_await io_tests::read_to_end(log);
    EXPECT_EQ(written, mode == O_APPEND ? "old one two three four" : "one two three four");
  }
}

STANDARD_STREAMS_TEST(TheNullDeviceIsEmptyAndTakesEverything) {
  for (const int mode : {0, O_NONBLOCK}) {
    const redirection from_nothing(input, ::open("/dev/null", O_RDONLY | mode));
    const redirection to_nothing(output, ::open("/dev/null", O_WRONLY | mode));
    file in = standard_input();
    file out = standard_output();
    const std::string nothing = co_await io_tests::read_to_end(in);
    EXPECT_EQ(nothing, "");
    const std::size_t taken = co_await out.write_some("gone");
    EXPECT_EQ(taken, 4U);
  }
}

STANDARD_STREAMS_TEST(TheWrongDirectionFailsAtOnce) {
  const link ends = new_link(medium::pipe, input);
  const redirection from_pipe(input, ends.near);
  const redirection to_pipe(output, ends.far);
  file in = standard_input();
  file out = standard_output();
  const failure writing = co_await failure_of(in.write_all("x"));
  EXPECT_EQ(writing.code, std::errc::bad_file_descriptor);
  const failure reading = co_await failure_of(read_text(out, 1));
  EXPECT_EQ(reading.code, std::errc::bad_file_descriptor);
}

STANDARD_STREAMS_TEST(OneThatIsClosedIsNamed) {
  for (const standard_stream& stream : {input, output, error}) {
    const redirection closed(stream, -1);
    co_await settle();  // What this opens must not pass for the stream.
    const std::pair<descriptor, descriptor> unrelated = descriptor::pipe();
    EXPECT_THAT(stream.open, ::testing::ThrowsMessage<std::system_error>(
                                 HasSubstr(stream.name + std::string(": Bad file descriptor"))));
  }
}

}  // namespace
}  // namespace weft::testing::io_tests::standard_streams
