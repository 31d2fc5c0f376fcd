#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <csignal>
#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "examples/child_process.hpp"

namespace weft::testing::chat_server_tests {
namespace {

using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

/// A blocking client that has read its greeting, and so is in the lobby.
class client {
 public:
  explicit client(int port) {
    // Left alone, the kernel would let the buffer grow to megabytes.
    const int buffer_size = 64 << 10;
    checked(::setsockopt(socket_, SOL_SOCKET, SO_RCVBUF, &buffer_size, sizeof buffer_size),
            "setsockopt");
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(static_cast<std::uint16_t>(port));
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    checked(::connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address), "connect");
    EXPECT_THAT(receive(), StartsWith("* welcome, guest#"));
    motd = receive();
    EXPECT_EQ(receive(), "* you are in lobby");
  }

  void send(std::string_view bytes) const {
    while (!bytes.empty()) {
      const auto sent = static_cast<int>(::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL));
      bytes.remove_prefix(static_cast<std::size_t>(checked(sent, "send")));
    }
  }
  void end_input() const { checked(::shutdown(socket_, SHUT_WR), "shutdown"); }

  /// The next line without its ending.
  std::string receive_any() {
    const std::string line = read_line(input_.get());
    if (!line.ends_with("\r\n")) throw std::runtime_error("the server closed after '" + line + "'");
    return line.substr(0, line.size() - 2);
  }
  /// The same, but for heartbeats.
  std::string receive() {
    for (;;) {
      if (std::string line = receive_any(); line != "* ping") return line;
    }
  }
  std::string exchange(const std::string& line) {
    send(line + '\n');
    return receive();
  }
  bool is_at_end() { return read_line(input_.get()).empty(); }

  std::string motd;

 private:
  int socket_ = checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");
  c_file input_{::fdopen(socket_, "r"), std::fclose};
};

/// The parameter is WEFT_IO_BACKEND. Empty gives io_uring wherever a ring can be made.
class ChatServer : public ::testing::TestWithParam<std::string> {
 protected:
  ChatServer() {
    const std::string banner = server.read_output_line();
    EXPECT_THAT(banner, EndsWith(GetParam() + '\n'));
    port = std::stoi(banner.substr(banner.find(':') + 1));
  }
  ~ChatServer() override {
    if (server.is_running()) stop();
  }

  /// Gives the log's lines without their times.
  std::vector<std::string> stop(int signal = SIGTERM) {
    server.send_signal(signal);
    const process_outcome outcome = server.finish();
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
    std::vector<std::string> log;
    std::istringstream text(outcome.errors);
    for (std::string line; std::getline(text, line);)
      log.push_back(line.substr(line.find(' ') + 1));
    return log;
  }

  child_process server{{"env", "WEFT_IO_BACKEND=" + GetParam(), EXAMPLE_PROGRAM, "0"}};
  int port = 0;
};

std::string numbered_line(int number) { return std::to_string(number) + std::string(1000, '.'); }

/// Several times what the socket buffers and a room hold together.
constexpr int flood_lines = 2000;

/// `speaker` must be the first client. It and `listener` must hear every line.
void flood(client& speaker, client& listener) {
  constexpr int burst = 20;
  for (int first = 0; first < flood_lines; first += burst) {
    std::string lines;
    for (int i = first; i < first + burst; ++i) lines += numbered_line(i) + '\n';
    speaker.send(lines);
    for (int i = first; i < first + burst; ++i) {
      ASSERT_EQ(speaker.receive(), "<guest#1> " + numbered_line(i));
      ASSERT_EQ(listener.receive(), "<guest#1> " + numbered_line(i));
    }
  }
}

TEST_P(ChatServer, TellsALineToItsRoomAlone) {
  client ann(port);
  client bob(port);
  client eve(port);
  EXPECT_EQ(ann.exchange("/nick ann"), "* you are ann#1");
  EXPECT_EQ(ann.exchange("/join tea"), "* you are in tea");
  EXPECT_EQ(bob.exchange("/join tea\r"), "* you are in tea");
  EXPECT_EQ(ann.exchange("\r\nhello {}\r"), "<ann#1> hello {}");
  EXPECT_EQ(bob.receive(), "<ann#1> hello {}");
  EXPECT_EQ(eve.exchange("anyone?"), "<guest#3> anyone?");
}

TEST_P(ChatServer, FreesARoomWithItsLastMember) {
  client ann(port);
  client bob(port);
  ann.exchange("/join tea");
  EXPECT_EQ(ann.exchange("/rooms"), "* rooms: lobby(1) tea(1)");
  bob.exchange("/join tea");
  EXPECT_EQ(ann.exchange("/rooms"), "* rooms: tea(2)");
  bob.exchange("/join cake");
  EXPECT_EQ(bob.exchange("/quit"), "* bye");
  EXPECT_TRUE(bob.is_at_end());
  EXPECT_EQ(ann.exchange("/rooms"), "* rooms: tea(1)");
}

TEST_P(ChatServer, GivesNewSettingsToEveryClientAndBeatsByThem) {
  client ann(port);
  client bob(port);
  EXPECT_EQ(ann.exchange("/motd be kind\a"), "* motd: be kind\\x07");
  EXPECT_EQ(bob.receive(), "* motd: be kind\\x07");
  EXPECT_EQ(client(port).motd, "* motd: be kind\\x07");
  ann.send("/heartbeat 100\n");
  EXPECT_EQ(bob.receive(), "* heartbeat: 100 ms");
  EXPECT_EQ(bob.receive_any(), "* ping");
}

TEST_P(ChatServer, AClientThatDoesNotReadHoldsUpNobodyAndLittleIsKeptForIt) {
  client speaker(port);
  client listener(port);
  speaker.exchange("/heartbeat 3600000");  // So it is not dropped either.
  listener.receive();
  client deaf(port);
  ASSERT_NO_FATAL_FAILURE(flood(speaker, listener));

  int kept = 0;
  for (int next = 0; next < flood_lines;) {
    const std::string line = deaf.receive();
    if (constexpr std::string_view gap = "* you missed "; line.starts_with(gap)) {
      next += std::stoi(line.substr(gap.size()));
    } else {
      ASSERT_EQ(line, "<guest#1> " + numbered_line(next++));
      ++kept;
    }
  }
  EXPECT_LT(kept, 700);  // 256 in the room, a batch, and two socket buffers of 128 KiB.
}

TEST_P(ChatServer, DropsAClientThatTakesNothingForThreeHeartbeats) {
  client deaf(port);
  deaf.exchange("/heartbeat 100");
  const auto talk = [&] {
    for (int i = 0; i < 100'000; ++i) deaf.send(numbered_line(i) + '\n');
  };
  EXPECT_THROW(talk(), std::system_error);
  EXPECT_THAT(stop(), ::testing::Contains("[1] dropped: it does not read"));
}

TEST_P(ChatServer, RefusesALongLineAtOnceAndGoesOnAfterIt) {
  client ann(port);
  const std::string longest(1024, 'a');
  EXPECT_EQ(ann.exchange(longest + '\r'), "<guest#1> " + longest);
  EXPECT_EQ(ann.exchange(longest + 'a'), "! a line is at most 1024 bytes");
  ann.send(std::string(100'000, 'a'));
  EXPECT_EQ(ann.receive(), "! a line is at most 1024 bytes");
  EXPECT_EQ(ann.exchange("its tail\nnext"), "<guest#1> next");
}

TEST_P(ChatServer, SaysWhatIsWrongWithACommand) {
  client ann(port);
  for (const char* line : {"/join", "/join two words", "/nick a>b", "/nick \x1b[2J"}) {
    EXPECT_THAT(ann.exchange(line), StartsWith("! a name is ")) << line;
  }
  for (const char* line :
       {"/heartbeat", "/heartbeat 0", "/heartbeat 500s", "/heartbeat 99999999999"}) {
    EXPECT_THAT(ann.exchange(line), StartsWith("! a heartbeat is ")) << line;
  }
  EXPECT_EQ(ann.exchange("/\x1b"), "! there is no /\\x1b; try /help");
}

TEST_P(ChatServer, KeepsTextAsTextForOthersAndInTheLog) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"é 日本 🙂 \"\\", "é 日本 🙂 \"\\"},
      {"a\r* bye", R"(a\x0d* bye)"},
      {std::string("\x1b[2J\0\x7f", 6), R"(\x1b[2J\x00\x7f)"},
      {"\xc2\x9b \xe2\x80\xa8", R"(\xc2\x9b \xe2\x80\xa8)"},
      {"\x9b \xc0\x8a \xed\xa0\x80 \xe2\x80", R"(\x9b \xc0\x8a \xed\xa0\x80 \xe2\x80)"},
  };
  client ann(port);
  client bob(port);
  for (const auto& [typed, shown] : cases) {
    ann.send(typed + '\n');
    EXPECT_EQ(bob.receive(), "<guest#1> " + shown);
  }
  const std::vector<std::string> log = stop();
  for (const auto& [typed, shown] : cases) {
    EXPECT_THAT(log, ::testing::Contains("[1] said in lobby: " + shown));
  }
}

TEST_P(ChatServer, TakesALastLineWithoutAnEndingAndLogsEachStepUnderItsId) {
  client ann(port);
  ann.send("hello");
  ann.end_input();
  EXPECT_EQ(ann.receive(), "<guest#1> hello");
  EXPECT_EQ(ann.receive(), "* bye");
  EXPECT_TRUE(ann.is_at_end());
  EXPECT_THAT(stop(), ElementsAre(StartsWith("[1] connected from 127.0.0.1:"), "[1] joined lobby",
                                  "[1] said in lobby: hello", "[1] left"));
}

TEST_P(ChatServer, SaysGoodbyeOnASignalThoughAClientDoesNotRead) {
  client speaker(port);
  client listener(port);
  const client deaf(port);
  ASSERT_NO_FATAL_FAILURE(flood(speaker, listener));
  const std::vector<std::string> log = stop(SIGINT);
  EXPECT_EQ(listener.receive(), "* the server is shutting down");
  EXPECT_TRUE(listener.is_at_end());
  EXPECT_THAT(log, ::testing::Contains(StartsWith("[3] dropped: ")));
  EXPECT_THAT(log, ::testing::Not(::testing::Contains(HasSubstr("error"))));
}

TEST_P(ChatServer, SaysGoodbyeInTheMiddleOfALongPaste) {
  client paster(port);
  EXPECT_THAT(paster.exchange("/help" + std::string(8000, '\n')), StartsWith("* /join"));
  static_cast<void>(stop(SIGTERM));
  EXPECT_EQ(paster.receive(), "* the server is shutting down");
}

INSTANTIATE_TEST_SUITE_P(OnEachBackend, ChatServer, ::testing::Values("", "epoll"),
                         [](const auto& backend) {
                           return backend.param.empty() ? "Default" : "Epoll";
                         });

}  // namespace
}  // namespace weft::testing::chat_server_tests
