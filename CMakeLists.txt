cmake_minimum_required(VERSION 3.25)
project(weft VERSION 1.0.0 LANGUAGES CXX
        DESCRIPTION "C++20 coroutine executors for Linux: thread pools, work stealing, timers and I/O")

option(WEFT_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_BENCHMARKS "Build the benchmarks, which need oneTBB and Boost" OFF)
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ON)
endif()

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/.cmake")
include(WeftTargets)

find_package(Threads REQUIRED)
find_package(spdlog REQUIRED)
find_package(prometheus-cpp CONFIG QUIET)

add_subdirectory(coro)
add_subdirectory(src)
if(EXISTS "${PROJECT_SOURCE_DIR}/io/CMakeLists.txt")
  add_subdirectory(io)
endif()

if(WEFT_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
if(WEFT_BUILD_BENCHMARKS)
  add_subdirectory(tests/bench)
endif()
