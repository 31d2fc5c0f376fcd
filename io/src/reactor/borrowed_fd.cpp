#include "reactor/borrowed_fd.hpp"

#include <sys/stat.h>

#include <new>

#include <weft/coro/cancellation.hpp>
#include <weft/detail/unique_fd.hpp>

namespace weft::detail {

int borrowed_fd::begin() noexcept {
  try {
    on_stop_.emplace(current_stop_token(), give_back{this});
  } catch (const std::bad_alloc&) {
    return -ENOMEM;
  }
  struct stat about{};
  const int result = use([&] { return result_of(::fstat(number_, &about)); });
  device_ = about.st_dev;
  inode_ = about.st_ino;
  return result;
}

bool borrowed_fd::has_same_inode() const noexcept {
  struct stat about{};
  return ::fstat(number_, &about) == 0 && about.st_dev == device_ && about.st_ino == inode_;
}

void borrowed_fd::give_back::operator()() const noexcept {
  const lock_guard lock(lent->lock_);
  lent->is_given_back_ = true;
}

}  // namespace weft::detail
