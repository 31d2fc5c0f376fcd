#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace weft::testing {

/// Blocks threads until it has been opened `count` times. A woken thread may destroy it.
class gate {
 public:
  explicit gate(int count = 1) : left_(count) {}

  void open();
  void wait();
  /// False if `token` was stopped first.
  bool wait(const std::stop_token& token);

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  int left_;
};

}  // namespace weft::testing
