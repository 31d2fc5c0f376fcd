// Racing a host's addresses, and connecting from a chosen one.

#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <random>
#include <string_view>
#include <vector>

#include "io_support.hpp"
#include "socket_support.hpp"
#include "support/descriptor_limit.hpp"
#include "support/process.hpp"

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

/// Null without a sanitizer.
extern "C" [[gnu::weak]] decltype(getaddrinfo) __interceptor_getaddrinfo;

/// Gives "pair.invalid" the addresses 127.0.0.2 and 127.0.0.1, without a name server.
extern "C" int getaddrinfo(const char* host, const char* port, const addrinfo* hints,
                           addrinfo** found) {
  auto* real = &__interceptor_getaddrinfo;
  if (real == nullptr) real = reinterpret_cast<decltype(real)>(::dlsym(RTLD_NEXT, __func__));
  const bool is_ours = host != nullptr && std::string_view(host) == "pair.invalid";
  if (!is_ours || (hints->ai_flags & AI_NUMERICHOST) != 0) return real(host, port, hints, found);
  const int status = real("127.0.0.2", port, hints, found);
  return status != 0 ? status : real("127.0.0.1", port, hints, &(*found)->ai_next);
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

namespace weft::testing::io_tests::connecting {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Key;
using ::testing::SizeIs;

/// This process's sockets whose SYN has had no answer, by the address that they wait for.
std::multimap<std::string, int> unanswered() {
  std::multimap<std::string, int> found;
  for (int fd = 0; fd < 256; ++fd) {
    tcp_info info{};
    socklen_t length = sizeof info;
    if (::getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &length) != 0) continue;
    if (info.tcpi_state != TCP_SYN_SENT) continue;
    const bool is_v6 = option_of(fd, SOL_SOCKET, SO_DOMAIN) == AF_INET6;
    sockaddr_in6 peer{};  // The port is in the same place for both families.
    length = is_v6 ? sizeof(sockaddr_in6) : sizeof(sockaddr_in);
    EXPECT_EQ(::getsockopt(fd, SOL_SOCKET, SO_PEERNAME, &peer, &length), 0);
    found.emplace(endpoint(is_v6 ? "::1" : "127.0.0.1", ntohs(peer.sin6_port)).to_string(), fd);
  }
  return found;
}

int attempt_at(const silent_port& port) {
  const auto all = unanswered();
  const auto found = all.find(port.address().to_string());
  return found != all.end() ? found->second : -1;
}

class Connect : public ::testing::Test {
 protected:
  Connect() {
    loop.submit(&current_backend);
    loop.run_until_idle();
    descriptors_ = descriptor_count();
  }
  ~Connect() override { EXPECT_EQ(descriptor_count(), descriptors_); }

  future<tcp_stream> start(const std::vector<endpoint>& candidates,
                           tcp_connect_options options = {}) {
    future<tcp_stream> pending = loop.spawn(tcp_stream::connect(candidates, options));
    loop.run_until_idle();
    return pending;
  }

  /// Makes the attempt at `port` fail with ECONNRESET.
  void reset_attempt(const silent_port& port) {
    EXPECT_EQ(::shutdown(attempt_at(port), SHUT_RDWR), 0);
    loop.run_until_idle();
  }

  void cancel(future<tcp_stream>& pending) {
    pending.cancel();
    EXPECT_THROW(loop.block_on(pending), cancelled_error);
    EXPECT_THAT(unanswered(), IsEmpty());
  }

  failure error_of(future<tcp_stream>& pending) {
    return loop.block_on(failure_of(detail::as_task(std::move(pending))));
  }

  test_executor loop;
  const tcp_listener live = tcp_listener::bind("127.0.0.1", 0);

 private:
  int descriptors_ = 0;
};

TEST_F(Connect, ADeadAddressCostsOnlyTheAttemptDelay) {
  const silent_port dead;
  future<tcp_stream> pending = loop.spawn(
      tcp_stream::connect(std::array{dead.address(), live.local_endpoint(), dead.address()}));
  loop.advance(250ms - 1ns);
  EXPECT_FALSE(pending.is_ready());
  EXPECT_THAT(dump_tasks(loop), HasSubstr("connect"));
  loop.advance(1ns);
  EXPECT_TRUE(pending.is_ready());
  EXPECT_EQ(loop.block_on(pending).remote_endpoint(), live.local_endpoint());
  EXPECT_THAT(unanswered(), IsEmpty());
}

TEST_F(Connect, RacesTheAddressesOfAName) {
  const int port = live.local_endpoint().port();
  const silent_port dead("127.0.0.2", port);
  const time_point began = loop.now();
  const tcp_stream peer =
      loop.block_on(tcp_stream::connect("pair.invalid", port, {.attempt_delay = 3s}));
  EXPECT_EQ(peer.remote_endpoint(), live.local_endpoint());
  EXPECT_EQ(loop.now() - began, 3s);
}

TEST_F(Connect, TheFamiliesTakeTurnsFromTheFirstOn) {
  if (!has_ipv6()) GTEST_SKIP() << "no IPv6 on loopback";
  const std::array v4{silent_port(), silent_port()};
  const std::array v6{silent_port("::1"), silent_port("::1"), silent_port("::1")};
  const auto expect_order = [&](const std::vector<endpoint>& given,
                                const std::vector<const silent_port*>& order) {
    future<tcp_stream> pending = start(given);
    for (std::size_t i = 0; i < order.size(); ++i) {
      EXPECT_THAT(unanswered(), SizeIs(i + 1));
      EXPECT_GE(attempt_at(*order[i]), 0) << i;
      loop.advance(250ms);
    }
    cancel(pending);
  };
  const auto& [a, b] = v4;
  const auto& [x, y, z] = v6;
  expect_order({x.address(), y.address(), z.address(), a.address(), b.address()},
               {&x, &a, &y, &b, &z});
  expect_order({a.address(), b.address(), x.address(), y.address(), z.address()},
               {&a, &x, &b, &y, &z});
}

TEST_F(Connect, AFailureStartsTheNextButNotWithin10MsOfOneInFlight) {
  const std::array<silent_port, 4> dead;
  future<tcp_stream> pending =
      start({dead[0].address(), dead[1].address(), dead[2].address(), dead[3].address()});
  reset_attempt(dead[0]);
  EXPECT_THAT(unanswered(), ElementsAre(Key(dead[1].address().to_string())));
  loop.advance(251ms);
  reset_attempt(dead[1]);
  loop.advance(9ms - 1ns);
  EXPECT_THAT(unanswered(), ElementsAre(Key(dead[2].address().to_string())));
  loop.advance(1ns);
  EXPECT_THAT(unanswered(), SizeIs(2));
  cancel(pending);
}

TEST_F(Connect, TheErrorNamesEveryAddressAndHasTheLastCode) {
  const silent_port dead;
  const refusing_port refusing;
  future<tcp_stream> pending = start({dead.address(), refusing.address()});
  loop.advance(1h);
  EXPECT_FALSE(pending.is_ready());
  reset_attempt(dead);
  const failure seen = error_of(pending);
  EXPECT_EQ(seen.code, std::errc::connection_reset);
  EXPECT_EQ(seen.what, "weft: connect " + refusing.address().to_string() +
                           " (Connection refused), then " + dead.address().to_string() +
                           ": Connection reset by peer");
}

TEST_F(Connect, AtMostEightAttemptsAreInFlight) {
  const silent_port dead;
  std::vector<endpoint> candidates(9, dead.address());
  candidates.push_back(live.local_endpoint());
  future<tcp_stream> pending = start(candidates);
  for (int round = 0; round < 2; ++round) {
    loop.advance(1h);
    EXPECT_THAT(unanswered(), SizeIs(8));
    reset_attempt(dead);
  }
  EXPECT_EQ(loop.block_on(pending).remote_endpoint(), live.local_endpoint());
}

int lowest_free_descriptor() {
  const int fd = ::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
  ::close(fd);
  return fd;
}

TEST_F(Connect, AnAddressThatLacksADescriptorIsTriedAgainWhileAnotherIsInFlight) {
  const silent_port dead;
  for (const bool first_fails : {true, false}) {
    future<tcp_stream> pending = start({dead.address(), live.local_endpoint()});
    const int attempt = attempt_at(dead);
    std::optional<descriptor_limit> shortage(std::in_place, attempt + 1);
    loop.advance(1s);
    EXPECT_FALSE(pending.is_ready());
    if (first_fails) {
      ::shutdown(attempt, SHUT_RDWR);
      loop.run_until_idle();
    } else {
      shortage.reset();
      loop.advance(250ms);
    }
    EXPECT_TRUE(pending.is_ready());
    EXPECT_EQ(loop.block_on(pending).remote_endpoint(), live.local_endpoint());
  }
}

TEST_F(Connect, AShortageWithNothingInFlightIsTheError) {
  const refusing_port refusing;
  const std::vector candidates{live.local_endpoint(), refusing.address()};
  std::optional<descriptor_limit> shortage(std::in_place, lowest_free_descriptor());
  future<tcp_stream> pending = start(candidates);
  shortage.reset();
  const failure seen = error_of(pending);
  EXPECT_EQ(seen.what, "weft: connect " + candidates[0].to_string() + ": Too many open files");
}

// It takes the real second after which a SYN is repeated.
TEST_F(Connect, ACancellationKeepsAConnectionThatTheKernelHadMade) {
  std::array<silent_port, 3> slow;
  future<tcp_stream> alone = start({slow[0].address()});
  future<tcp_stream> raced = start({slow[1].address(), slow[2].address()});
  loop.advance(250ms);
  const std::array attempts{attempt_at(slow[0]), attempt_at(slow[1]), attempt_at(slow[2])};
  for (silent_port& each : slow) each.make_room();
  for (const int each : attempts) block_until_ready(each, POLLOUT);
  alone.cancel();
  raced.cancel();
  EXPECT_EQ(loop.block_on(alone).remote_endpoint(), slow[0].address());
  EXPECT_THAT(loop.block_on(raced).remote_endpoint(),
              ::testing::AnyOf(slow[1].address(), slow[2].address()));
}

TEST_F(Connect, TakesOneDelayForEachSilentAddressBeforeTheFirstLiveOne) {
  const silent_port dead;
  const refusing_port refusing;
  const tcp_listener other = tcp_listener::bind("127.0.0.1", 0);
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    std::vector<endpoint> candidates{live.local_endpoint(), other.local_endpoint()};
    candidates.insert(candidates.end(), random() % 8, dead.address());
    candidates.insert(candidates.end(), random() % 12, refusing.address());
    std::ranges::shuffle(candidates, random);
    const auto first_live = std::ranges::find_if(candidates, [&](const endpoint& each) {
      return each != dead.address() && each != refusing.address();
    });
    const auto delay = 10ms + 1ms * (random() % 500);

    test_executor shuffled({.seed = seed});
    const time_point began = shuffled.now();
    const tcp_stream peer =
        shuffled.block_on(tcp_stream::connect(candidates, {.attempt_delay = delay}));
    EXPECT_EQ(peer.remote_endpoint(), *first_live) << seed;
    EXPECT_EQ(shuffled.now() - began,
              delay * std::count(candidates.begin(), first_live, dead.address()))
        << seed;
  }
}

TEST_F(Connect, RacesOnSeveralWorkers) {
  const silent_port dead;
  const refusing_port refusing;
  const std::array candidates{refusing.address(), dead.address(), live.local_endpoint()};
  work_stealing_pool pool({.threads = 2});
  std::vector<future<tcp_stream>> all(20);
  for (future<tcp_stream>& each : all) {
    each = pool.spawn(tcp_stream::connect(candidates, {.attempt_delay = 10ms}));
  }
  for (future<tcp_stream>& each : all) EXPECT_EQ(each.get().remote_endpoint(), candidates[2]);
  EXPECT_THAT(unanswered(), IsEmpty());
}

TEST_F(Connect, RefusesAnAttemptDelayBelow10Ms) {
  const tcp_connect_options hasty{.attempt_delay = 10ms - 1ns};
  EXPECT_THAT(loop.block_on(failure_of(tcp_stream::connect(live.local_endpoint(), hasty))).what,
              HasSubstr("attempt_delay must be at least 10 ms"));
  EXPECT_THAT(loop.block_on(failure_of(tcp_stream::connect("no..such", 80, hasty))).what,
              HasSubstr("attempt_delay must be at least 10 ms"));
}

TEST_F(Connect, AnEndlessAttemptDelayTriesOneAtATime) {
  const silent_port dead;
  future<tcp_stream> pending =
      start({dead.address(), live.local_endpoint()}, {.attempt_delay = std::chrono::hours::max()});
  loop.advance(1000h);
  EXPECT_FALSE(pending.is_ready());
  reset_attempt(dead);
  EXPECT_EQ(loop.block_on(pending).remote_endpoint(), live.local_endpoint());
}

IO_TEST(ConnectFrom, TheServerSeesTheChosenAddress) {
  tcp_listener listener = tcp_listener::bind("127.0.0.1", 0);
  const tcp_stream client =
      co_await tcp_stream::connect(listener.local_endpoint(), {.local = endpoint("127.0.0.9", 0)});
  const tcp_stream server = co_await listener.accept();
  EXPECT_EQ(server.remote_endpoint().address(), "127.0.0.9");
  EXPECT_EQ(option_of(client, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT), 1);
}

TEST_F(Connect, TheAttemptsOfARaceShareAChosenPort) {
  const silent_port dead;
  const refusing_port held;  // On 127.0.0.1, so that no one has it on all addresses.
  const endpoint local("127.0.0.9", held.address().port());
  future<tcp_stream> pending = start({dead.address(), live.local_endpoint()}, {.local = local});
  EXPECT_EQ(loop.block_on(pending).local_endpoint(), local);
}

IO_TEST(ConnectFrom, AnAddressThatCannotBeBoundIsNamed) {
  const tcp_listener listener = tcp_listener::bind("127.0.0.1", 0);
  const endpoint taken = listener.local_endpoint();
  const failure seen = co_await failure_of(tcp_stream::connect(taken, {.local = taken}));
  EXPECT_EQ(seen.code, std::errc::address_in_use);
  EXPECT_THAT(seen.what, HasSubstr(" from " + taken.to_string()));
}

TEST_F(Connect, SkipsTheFamilyThatTheLocalAddressCannotReach) {
  if (!has_ipv6()) GTEST_SKIP() << "no IPv6 on loopback";
  const tcp_listener v6 = tcp_listener::bind("::1", 0);
  const std::vector both{live.local_endpoint(), v6.local_endpoint()};
  const tcp_connect_options from_v6{.local = endpoint("::1", 0)};
  EXPECT_EQ(loop.block_on(tcp_stream::connect(both, from_v6)).remote_endpoint(), both[1]);

  const int port = both[0].port();
  const failure seen =
      loop.block_on(failure_of(tcp_stream::connect("pair.invalid", port, from_v6)));
  EXPECT_EQ(seen.code, std::errc::address_family_not_supported);
  EXPECT_THAT(seen.what, HasSubstr("pair.invalid at 127.0.0.2:"));
  EXPECT_THAT(seen.what, HasSubstr(both[0].to_string() + " from [::1]:0"));
}

TEST_F(Connect, EachFormWithoutOptionsHasAnAddressOfItsOwn) {
  task<tcp_stream> (*by_name)(std::string_view, int) = &tcp_stream::connect;
  task<tcp_stream> (*by_list)(std::span<const endpoint>) = &tcp_stream::connect;
  task<tcp_stream> (*by_endpoint)(const endpoint&) = &tcp_stream::connect;
  const endpoint address = live.local_endpoint();
  EXPECT_TRUE(loop.block_on(by_name("127.0.0.1", address.port())).is_open());
  EXPECT_TRUE(loop.block_on(by_list(std::span(&address, 1))).is_open());
  EXPECT_TRUE(loop.block_on(by_endpoint(address)).is_open());
}

}  // namespace
}  // namespace weft::testing::io_tests::connecting
