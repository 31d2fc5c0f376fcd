# The compiler must report that it has vectorised each loop of loops.cxx, at -O2.

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(remarks -fopt-info-vec-optimized)
else()
  set(remarks -Rpass=loop-vectorize)
endif()
foreach(loop IN ITEMS Indices Bytes Sum)
  string(TOUPPER ${loop} macro)
  add_test(NAME Vectorize.${loop}
    COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 -O2 ${remarks} -D${macro}
            "-I${PROJECT_SOURCE_DIR}/coro/include" -S -o /dev/null
            "${CMAKE_CURRENT_SOURCE_DIR}/loops.cxx")
  set_tests_properties(Vectorize.${loop} PROPERTIES TIMEOUT 120
    PASS_REGULAR_EXPRESSION "loop_body.hpp[^\n]*(loop vectorized|vectorized loop)")
endforeach()
