#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <string>

#include "io_support.hpp"

namespace weft::testing::io_tests::credentials {
namespace {

/// Under root it takes on other numbers, so that a user and a group that are swapped would show.
constexpr const char* client_program = R"(
import os, socket, sys
if os.geteuid() == 0:
    os.setegid(54321)
    os.seteuid(12345)
peer = socket.socket(socket.AF_UNIX)
peer.connect(chr(0) + sys.argv[1])
print(os.getpid(), os.geteuid(), os.getegid(), end="")
)";

std::string to_text(const unix_credentials& peer) {
  return std::to_string(peer.pid) + " " + std::to_string(peer.uid) + " " + std::to_string(peer.gid);
}

IO_TEST(PeerCredentials, AreThoseOfAnotherProcessEvenAfterItsExit) {
  const std::string name = "weft-credentials-" + std::to_string(::getpid());
  unix_listener listener = unix_listener::bind('\0' + name);
  // An unprivileged user may be unable to run the first python3 on the path.
  const std::string command =
      std::string("PATH=/usr/bin:$PATH python3 -I -c '") + client_program + "' " + name;
  std::FILE* const output = ::popen(command.c_str(), "re");
  std::array<char, 64> said{};
  const std::size_t size = std::fread(said.data(), 1, said.size(), output);
  const int status = ::pclose(output);
  EXPECT_EQ(status, 0);
  if (status != 0) co_return;

  const unix_stream peer = co_await listener.accept();
  EXPECT_EQ(to_text(peer.peer_credentials()), std::string(said.data(), size));
}

IO_TEST(PeerCredentials, OfAListenerAndOfAPairAreThoseOfTheirMaker) {
  const scratch_folder folder;
  const unix_listener listener = unix_listener::bind(folder / "socket");
  const unix_stream client = co_await unix_stream::connect(folder / "socket");
  const std::string own = to_text({.pid = ::getpid(), .uid = ::geteuid(), .gid = ::getegid()});
  EXPECT_EQ(to_text(client.peer_credentials()), own);
  EXPECT_EQ(to_text(unix_stream::pair().first.peer_credentials()), own);
}

TEST(PeerCredentials, AreAnErrorWithoutAPeer) {
  using ::testing::ThrowsMessage;
  const unix_stream unconnected = unix_stream::adopt(::socket(AF_UNIX, SOCK_STREAM, 0));
  EXPECT_THAT([&] { return unconnected.peer_credentials(); },
              ThrowsMessage<std::system_error>(HasSubstr("not connected")));
  EXPECT_THAT([] { return unix_stream().peer_credentials(); },
              ThrowsMessage<std::system_error>(HasSubstr("peer_credentials on a handle")));
}

}  // namespace
}  // namespace weft::testing::io_tests::credentials
