// Steps that start child processes, and may be cut short anywhere.

#include <sys/wait.h>

#include <csignal>
#include <string>
#include <utility>

#include <weft/io/process.hpp>

#include "stress/branch.hpp"
#include "stress/checks.hpp"

namespace weft::stress {
namespace {

io::command random_cat(random_source& rng) {
  return io::command("cat").set_process_group(rng.one_in(2)).set_grace_period(rng.short_duration());
}

task<> echo_through_child(io::command cat, std::string bytes) {
  const stays_home guard;
  const io::process_result result = co_await io::process::run(cat, {.input = bytes});
  check(result.status.success() && result.output == bytes, "run returns all of the output");
}

task<> expect_killed(task<io::exit_status> ending) {
  const stays_home guard;
  const io::exit_status status = co_await ending;
  const int signal = status.signal.value_or(0);
  check(signal == SIGTERM || signal == SIGKILL, "a child that is terminated dies of a signal");
}

/// `child` ends only by a signal, which the last of the three is sure to send.
task<> wait_and_terminate(branch& self, io::process& child) {
  co_await when_all(maybe_cut_short(self.shared, self.rng.split(), expect_killed(child.wait())),
                    maybe_cut_short(self.shared, self.rng.split(), expect_killed(child.wait())),
                    elsewhere(self.shared, self.rng.split(), expect_killed(child.terminate())));
}

}  // namespace

task<> run_child_process(branch self) {
  task<> echo =
      echo_through_child(random_cat(self.rng), self.rng.bytes(self.rng.size_up_to(200'000)));
  co_await maybe_cut_short(self.shared, self.rng.split(), std::move(echo));
}

task<> end_child_process(branch self) {
  io::process child = co_await io::process::start(random_cat(self.rng), {.input = io::stdio::pipe});
  co_await tolerate(self.shared, wait_and_terminate(self, child));
  co_await expect_killed(child.terminate());  // A cancellation may have let none of those start.
  siginfo_t found{};
  check(::waitid(P_PID, static_cast<id_t>(child.pid()), &found, WEXITED | WNOHANG | WNOWAIT) < 0,
        "a child that is terminated is reaped");
}

}  // namespace weft::stress
