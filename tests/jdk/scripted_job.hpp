#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>

#include <weft/future.hpp>

#include "support/gate.hpp"

namespace weft::testing::jdk {

/// The counterpart of `Oracle.Task`, and what the replayer knows about it.
class scripted_job {
 public:
  enum class phase : std::uint8_t { waiting, running, ran, ran_on_submitter, dropped };

  /// What the pool is given. The job counts as dropped if this dies without having been called.
  class body {
   public:
    explicit body(scripted_job& job) : job_(&job) {}
    int operator()(const std::stop_token& token) { return job_->run(token); }

   private:
    struct note_drop {
      void operator()(scripted_job* job) const noexcept;
    };
    std::unique_ptr<scripted_job, note_drop> job_;
  };

  explicit scripted_job(int id) : id_(id) {}

  [[nodiscard]] bool is(phase wanted) const { return phase_ == wanted; }
  void release(bool throwing);

  /// Takes the future's result: `value`, `error`, `cancelled`, `rejected` or `pending`.
  std::string take_status();
  /// `value` or `error`, as the body was told to end.
  [[nodiscard]] std::string scripted_status() const { return throwing_ ? "error" : "value"; }

  future<int> result;
  bool returned_by_shutdown_now = false;

 private:
  int run(const std::stop_token& token);

  int id_;
  std::thread::id submitter_ = std::this_thread::get_id();
  std::atomic<phase> phase_{phase::waiting};
  std::atomic<bool> throwing_{false};
  gate released_;
};

}  // namespace weft::testing::jdk
