#include "faults/interposed.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <cerrno>

namespace weft::testing::interposed {

constinit fault_injector thread_starts;
constinit fault_injector ring_setups;
constinit std::atomic<int> ring_error{EPERM};

}  // namespace weft::testing::interposed

struct io_uring;
struct io_uring_params;

extern "C" {

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

/// A sanitizer must see each thread start. Null without one.
[[gnu::weak]] decltype(pthread_create) __interceptor_pthread_create;

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*),
                   void* argument) noexcept {
  if (weft::testing::interposed::thread_starts.refuses()) return EAGAIN;
  auto* real = &__interceptor_pthread_create;
  if (real == nullptr) real = reinterpret_cast<decltype(real)>(::dlsym(RTLD_NEXT, __func__));
  return real(thread, attributes, body, argument);
}

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

int io_uring_queue_init_params(unsigned entries, io_uring* ring, io_uring_params* parameters) {
  namespace interposed = weft::testing::interposed;
  if (interposed::ring_setups.refuses()) return -interposed::ring_error.load();
  auto* const real =
      reinterpret_cast<decltype(&io_uring_queue_init_params)>(::dlsym(RTLD_NEXT, __func__));
  return real(entries, ring, parameters);
}

}  // extern "C"
