#include <memory>
#include <utility>

#include <weft/sync_wait.hpp>

#include "core/registry.hpp"
#include "loop/loop_core.hpp"

namespace weft::detail {
namespace {

class sync_wait_core final : public loop_core {
 public:
  sync_wait_core() : loop_core({.name = "sync_wait"}, true) { registry::add(*this); }
  sync_wait_core(const sync_wait_core&) = delete;
  sync_wait_core& operator=(const sync_wait_core&) = delete;
  ~sync_wait_core() override { stop_and_join(); }

  void run(runnable job) {
    admit(std::move(job), submitter::thread);
    shutdown();
    join();
  }

  void run_claimed(job_state& job) noexcept {
    admit_begun(job, &start_claimed_job);
    shutdown();
    join();
  }

 private:
  void join() noexcept override {
    if (is_terminated() && !has_ready()) return;
    worker_context own = make_context();
    for (;;) {
      if (run_one()) continue;
      if (is_terminated()) return;
      driver_.park();
    }
  }
};

}  // namespace

void run_on_this_thread(runnable job, const char* call) {
  require_may_block(call, nullptr);
  // On the heap: its wheel is too large for a small stack.
  std::make_unique<sync_wait_core>()->run(std::move(job));
}

void run_claimed_on_this_thread(job_state& job) {
  std::make_unique<sync_wait_core>()->run_claimed(job);
}

}  // namespace weft::detail
