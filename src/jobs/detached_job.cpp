#include <cstddef>
#include <new>

#include <weft/coro/detail/frame_cache.hpp>
#include <weft/detail/typed_jobs.hpp>

#include "jobs/job_host.hpp"
#include "runtime/worker_context.hpp"

namespace weft::detail {
namespace {

bool is_recycled(std::size_t size) noexcept {
  return frame_cache::enabled && size <= block_recycler::block_size;
}

}  // namespace

void* detached_job::operator new(std::size_t size, job_host& host) {
  return is_recycled(size) ? host.recycler().allocate() : ::operator new(size);
}

void detached_job::operator delete(void* memory, job_host& /*host*/) noexcept {
  ::operator delete(memory);
}

// NOLINTNEXTLINE(misc-new-delete-overloads): see the declaration.
void detached_job::operator delete(void* memory, std::size_t size) noexcept {
  if (is_recycled(size) && current_context != nullptr) {
    current_context->owner.recycler().release(memory, current_context->free_blocks);
  } else {
    ::operator delete(memory);
  }
}

}  // namespace weft::detail
