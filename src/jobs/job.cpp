#include <string_view>

#include <weft/job.hpp>

namespace weft {

std::string_view job::name() const noexcept {
  return valid() ? runnable_->name() : std::string_view();
}

int job::priority() const noexcept { return valid() ? runnable_->priority() : 0; }

}  // namespace weft
