#include "io_support.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <string_view>

#include "support/process.hpp"

namespace weft::testing::io_tests {
namespace {

class needs_its_backend : public ::testing::Environment {
  void SetUp() override {
    const char* const forced = std::getenv("WEFT_IO_BACKEND");  // NOLINT(concurrency-mt-unsafe)
    if (forced != nullptr && std::string_view(forced) == "io_uring" && !kernel_allows_rings()) {
      GTEST_SKIP() << "This variant cannot run here: io_uring is forbidden.";
    }
  }
};

// NOLINTNEXTLINE(cert-err58-cpp): GoogleTest's way to register it.
const auto* const registered = ::testing::AddGlobalTestEnvironment(new needs_its_backend);

}  // namespace

void run_test(task<> (*body)()) {
  const int before = descriptor_count();
  sync_wait(body());
  EXPECT_EQ(descriptor_count(), before);
}

bool kernel_allows_rings() {
  return ::syscall(SYS_io_uring_setup, 1, nullptr) < 0 && errno == EFAULT;
}

void deny(unsigned call, unsigned error) {
  std::array<sock_filter, 4> filter{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{.len = filter.size(), .filter = filter.data()};
  ASSERT_EQ(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ASSERT_EQ(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

failure::failure(const std::exception_ptr& error) {
  const auto note = [this](kind_type found, const auto& thrown) {
    kind = found;
    what = thrown.what();
    if constexpr (requires { thrown.code(); }) code = thrown.code();
    if constexpr (requires { thrown.bytes_transferred(); }) bytes = thrown.bytes_transferred();
  };
  try {
    std::rethrow_exception(error);
  } catch (const transfer_error& thrown) {
    note(system, thrown);
  } catch (const std::system_error& thrown) {
    note(system, thrown);
  } catch (const cancelled_error& thrown) {
    note(cancelled, thrown);
  } catch (const timeout_error& thrown) {
    note(timeout, thrown);
  } catch (const std::logic_error& thrown) {
    note(logic, thrown);
  }
}

task<> settle() {
  co_await yield();
  co_await sleep_for(1ns);  // Timers are served after I/O.
}

task<connection> connect_on_loopback(const char* address) {
  tcp_listener listener = tcp_listener::bind(address, 0);
  tcp_stream client = co_await tcp_stream::connect(listener.local_endpoint());
  tcp_stream server = co_await listener.accept();
  co_return connection(std::move(client), std::move(server));
}

task<std::string> read_to_end(stream& source) {
  std::string all;
  std::string block(65'536, '\0');
  for (;;) {
    const std::size_t size = co_await source.read_some(block);
    if (size == 0) co_return all;
    all.append(block, 0, size);
  }
}

task<std::string> read_text(stream& source, std::size_t size) {
  std::string text(size, '\0');
  co_await source.read_exactly(text);
  co_return text;
}

task<> write_and_close(stream& sink, const_buffer bytes) {
  co_await sink.write_all(bytes);
  co_await sink.close();
}

std::string pattern(std::size_t size) {
  std::string bytes;
  for (int i = 0; bytes.size() < size; ++i) bytes.append(std::to_string(i)).append(97, '.');
  bytes.resize(size);
  return bytes;
}

}  // namespace weft::testing::io_tests
