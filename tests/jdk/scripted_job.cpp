#include "scripted_job.hpp"

#include <exception>

namespace weft::testing::jdk {
namespace {

struct scripted_failure : std::exception {};

}  // namespace

void scripted_job::body::note_drop::operator()(scripted_job* job) const noexcept {
  if (job->is(phase::waiting)) job->phase_ = phase::dropped;
}

int scripted_job::run(const std::stop_token& token) {
  if (std::this_thread::get_id() == submitter_) {
    phase_ = phase::ran_on_submitter;
    return id_;
  }
  phase_ = phase::running;
  released_.wait(token);
  phase_ = phase::ran;
  if (throwing_) throw scripted_failure();
  return id_;
}

void scripted_job::release(bool throwing) {
  throwing_ = throwing;
  released_.open();
}

std::string scripted_job::take_status() {
  if (!result.is_ready()) return "pending";
  try {
    return result.get() == id_ ? "value" : "another_value";
  } catch (const scripted_failure&) {
    return "error";
  } catch (const cancelled_error&) {
    return "cancelled";
  } catch (const rejected_error&) {
    return "rejected";
  }
}

}  // namespace weft::testing::jdk
