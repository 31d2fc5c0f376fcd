#include "support/captured.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include <memory>
#include <utility>

#include <weft/logging.hpp>

namespace weft::testing {
namespace {

class line_sink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit line_sink(captured_lines& target) : target_(target) {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    target_.add({message.payload.begin(), message.payload.end()});
  }
  void flush_() override {}

  captured_lines& target_;
};

}  // namespace

void captured_lines::add(std::string line) {
  const std::lock_guard lock(mutex_);
  lines_.push_back(std::move(line));
  added_.notify_all();
}

std::vector<std::string> captured_lines::lines() const { return wait_for(0); }

std::vector<std::string> captured_lines::wait_for(std::size_t count) const {
  std::unique_lock lock(mutex_);
  added_.wait(lock, [&] { return lines_.size() >= count; });
  return lines_;
}

captured_log::captured_log() {
  set_logger(std::make_shared<spdlog::logger>("test", std::make_shared<line_sink>(*this)));
}

captured_log::~captured_log() { set_logger(nullptr); }

error_handler captured_errors::handler() {
  return [this](const std::exception_ptr& error) {
    try {
      std::rethrow_exception(error);
    } catch (const std::exception& thrown) {
      add(thrown.what());
    }
  };
}

}  // namespace weft::testing
