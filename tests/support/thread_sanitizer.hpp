#pragma once

#if defined(__SANITIZE_THREAD__)
#define WEFT_TESTING_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define WEFT_TESTING_THREAD_SANITIZER
#endif
#endif

namespace weft::testing {

#ifdef WEFT_TESTING_THREAD_SANITIZER
inline constexpr bool under_thread_sanitizer = true;
#else
inline constexpr bool under_thread_sanitizer = false;
#endif

/// `count`, or a twentieth of it under ThreadSanitizer, which is about that much slower.
constexpr int thinned(int count) { return under_thread_sanitizer ? count / 20 : count; }

}  // namespace weft::testing
