// One loop for each macro, so that a remark of the compiler can only be about that one.

#include <functional>
#include <span>

#include <weft/coro/parallel.hpp>

#if defined(INDICES)
// An int that was cut from a wider counter might wrap.
weft::task<> add_one(float* values, int count) {
  return weft::parallel_for(0, count, [values](int i) { values[i] += 1; });
}
#elif defined(BYTES)
// A store of a char might change the body's captures.
weft::task<> scramble(std::span<char> bytes, char key) {
  return weft::parallel_for(bytes, [key](char& byte) { byte ^= key; });
}
#elif defined(SUM)
weft::task<int> sum(std::span<const int> values) {
  return weft::parallel_reduce(values, 0, [](int value) { return value; }, std::plus());
}
#endif
