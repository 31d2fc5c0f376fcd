// What code that is compiled with -fsanitize=thread calls before each plain access to memory, and
// in place of each atomic one. Every atomic is done as seq_cst, which is never too weak.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "counter.hpp"

// NOLINTBEGIN(readability-identifier-naming,bugprone-macro-parentheses,readability-non-const-parameter)

#define RECORD_WRITE(memory, size) counts::record_write(memory, size, __builtin_return_address(0))

#define PLAIN_HOOKS(kind, size)                                                             \
  void __tsan_##kind##read##size(const void* memory) { counts::record_read(memory, size); } \
  void __tsan_##kind##write##size(void* memory) { RECORD_WRITE(memory, size); }

#define UPDATE_HOOK(bits, name, builtin)                                             \
  std::uint##bits##_t __tsan_atomic##bits##_##name(std::uint##bits##_t* word,        \
                                                   std::uint##bits##_t value, int) { \
    RECORD_WRITE(word, sizeof value);                                                \
    return builtin(word, value, __ATOMIC_SEQ_CST);                                   \
  }

// One that fails takes the line too.
#define COMPARE_HOOK(bits, strength)                                                            \
  bool __tsan_atomic##bits##_compare_exchange_##strength(std::uint##bits##_t* word,             \
                                                         std::uint##bits##_t* expected,         \
                                                         std::uint##bits##_t value, int, int) { \
    RECORD_WRITE(word, sizeof value);                                                           \
    return std::atomic_ref(*word).compare_exchange_strong(*expected, value);                    \
  }

#define ATOMIC_HOOKS(bits)                                                                      \
  std::uint##bits##_t __tsan_atomic##bits##_load(const std::uint##bits##_t* word, int) {        \
    counts::record_read(word, sizeof *word);                                                    \
    return __atomic_load_n(word, __ATOMIC_SEQ_CST);                                             \
  }                                                                                             \
  void __tsan_atomic##bits##_store(std::uint##bits##_t* word, std::uint##bits##_t value, int) { \
    RECORD_WRITE(word, sizeof value);                                                           \
    __atomic_store_n(word, value, __ATOMIC_SEQ_CST);                                            \
  }                                                                                             \
  std::uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                               \
      std::uint##bits##_t* word, std::uint##bits##_t expected, std::uint##bits##_t value, int,  \
      int) {                                                                                    \
    RECORD_WRITE(word, sizeof value);                                                           \
    std::atomic_ref(*word).compare_exchange_strong(expected, value);                            \
    return expected;                                                                            \
  }                                                                                             \
  COMPARE_HOOK(bits, strong)                                                                    \
  COMPARE_HOOK(bits, weak)                                                                      \
  UPDATE_HOOK(bits, exchange, __atomic_exchange_n)                                              \
  UPDATE_HOOK(bits, fetch_add, __atomic_fetch_add)                                              \
  UPDATE_HOOK(bits, fetch_sub, __atomic_fetch_sub)                                              \
  UPDATE_HOOK(bits, fetch_and, __atomic_fetch_and)                                              \
  UPDATE_HOOK(bits, fetch_or, __atomic_fetch_or)                                                \
  UPDATE_HOOK(bits, fetch_xor, __atomic_fetch_xor)

extern "C" {

PLAIN_HOOKS(, 1)
PLAIN_HOOKS(, 2)
PLAIN_HOOKS(, 4)
PLAIN_HOOKS(, 8)
PLAIN_HOOKS(, 16)
PLAIN_HOOKS(unaligned_, 2)
PLAIN_HOOKS(unaligned_, 4)
PLAIN_HOOKS(unaligned_, 8)
PLAIN_HOOKS(unaligned_, 16)

ATOMIC_HOOKS(8)
ATOMIC_HOOKS(16)
ATOMIC_HOOKS(32)
ATOMIC_HOOKS(64)

void __tsan_atomic_thread_fence(int) { std::atomic_thread_fence(std::memory_order_seq_cst); }
void __tsan_atomic_signal_fence(int) {}

void __tsan_read_range(const void* memory, std::size_t size) { counts::record_read(memory, size); }
void __tsan_write_range(void* memory, std::size_t size) { RECORD_WRITE(memory, size); }
void __tsan_vptr_read(const void* memory) { counts::record_read(memory, sizeof(void*)); }
void __tsan_vptr_update(void* memory, void*) { RECORD_WRITE(memory, sizeof(void*)); }

void* __tsan_memset(void* to, int value, std::size_t size) {
  RECORD_WRITE(to, size);
  return std::memset(to, value, size);
}

void* __tsan_memmove(void* to, const void* from, std::size_t size) {
  counts::record_read(from, size);
  RECORD_WRITE(to, size);
  return std::memmove(to, from, size);
}

[[gnu::alias("__tsan_memmove")]] void* __tsan_memcpy(void* to, const void* from, std::size_t size);

void __tsan_init() {}
void __tsan_func_entry(void*) { counts::record_call(); }
void __tsan_func_exit() { counts::record_return(); }

}  // extern "C"

// NOLINTEND(readability-identifier-naming,bugprone-macro-parentheses,readability-non-const-parameter)
