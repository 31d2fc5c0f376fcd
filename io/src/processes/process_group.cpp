#include "processes/process_group.hpp"

#include <dirent.h>

#include <cstdlib>
#include <memory>
#include <utility>

#include "processes/pidfd.hpp"

namespace weft::detail {
namespace {

/// A pidfd, or null if at most zombies are left.
shared_descriptor find_running_member(pid_t group) {
  const std::unique_ptr<DIR, int (*)(DIR*)> all(::opendir("/proc"), &::closedir);
  if (all == nullptr) check_call(-1, "open", "/proc");
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream.
  while (const dirent* const entry = ::readdir(all.get())) {
    const pid_t pid = std::atoi(entry->d_name);
    if (pid <= 0 || ::getpgid(pid) != group) continue;
    unique_fd member(open_pidfd(pid));
    if (is_shortage(code_of(member.get()))) check_result(member.get(), "pidfd_open");
    if (member.get() < 0 || has_process_ended(member.get())) continue;
    return descriptor_state::share(std::move(member), descriptor_kind::pipe, "a process group");
  }
  return nullptr;
}

}  // namespace

task<> process_group_ended(pid_t group) {
  for (;;) {
    shared_descriptor member = find_running_member(group);
    if (member == nullptr) co_return;
    status ended = co_await try_await(process_ended(std::move(member)));
    co_await propagate(ended);
  }
}

}  // namespace weft::detail
