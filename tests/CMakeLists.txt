find_package(GTest REQUIRED)
include(GoogleTest)

# By default g++ collects garbage from 128 MiB on, which takes a tenth of its time for these files.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1048576>)

# One precompiled header for all test programs, which must therefore share its flags.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(weft_test_pch OBJECT "${CMAKE_CURRENT_BINARY_DIR}/empty.cpp")
target_link_libraries(weft_test_pch PRIVATE weft::weft GTest::gmock)
target_precompile_headers(weft_test_pch PRIVATE <filesystem> <fstream> <future> <random>
                          <gmock/gmock.h> <gtest/gtest.h> <weft/weft.hpp>)
set_target_properties(weft_test_pch PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
weft_warnings(weft_test_pch)
# ccache can reuse what is compiled with such a header only under these flags.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
target_compile_options(weft_test_pch PRIVATE
                       "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")

set(WEFT_TEST_TIMEOUT 120)
if(WEFT_TESTS_UNDER_QEMU)
  set(WEFT_TEST_TIMEOUT 900)
endif()

# weft_test(NAME [LINK LIBRARIES...]) makes one GoogleTest program of this folder's sources. Each of
# its tests runs in a process of its own, under a timeout.
function(weft_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LINK)
  file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
  weft_program(${name} ${sources} LINK weft_test_support GTest::gtest_main ${arg_LINK})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_precompile_headers(${name} REUSE_FROM weft_test_pch)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT ${WEFT_TEST_TIMEOUT})
endfunction()

# What `./dev peers` builds. A folder with a test for it adds its programs with add_dependencies.
add_custom_target(peer_programs)

# weft_peer_test(SUITE NAME SCRIPT [ON_REQUEST]) runs a Python script of the calling folder, which
# must have found Python3, once on each backend. The script can import the helpers in tls_peers. One
# that is ON_REQUEST needs a server that `./dev peers` provides, and exists only for `ctest -C peers`.
function(weft_peer_test suite name script)
  cmake_parse_arguments(PARSE_ARGV 3 arg ON_REQUEST "" "")
  if(arg_ON_REQUEST)
    set(only CONFIGURATIONS peers)
    set(label LABELS peers)
  endif()
  set(environment "WEFT_PROGRAMS=${PROJECT_BINARY_DIR}/bin"
                  "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/tls_peers")
  foreach(test ${suite}.${name} ${suite}.${name}OnEpoll)
    add_test(NAME ${test} ${only}
             COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/${script}")
    set_tests_properties(${test} PROPERTIES TIMEOUT 300 ${label} ENVIRONMENT "${environment}")
  endforeach()
  set_property(TEST ${suite}.${name}OnEpoll APPEND PROPERTY ENVIRONMENT WEFT_IO_BACKEND=epoll)
endfunction()

# These folders are slow, and give the same answer in every build mode.
set(one_off_checks compatibility compile_fail docs gdb headers model package vectorize)
set(WEFT_ONE_OFF_CHECKS "${one_off_checks}" CACHE STRING "Which of the one-off checks to add")
list(REMOVE_ITEM one_off_checks ${WEFT_ONE_OFF_CHECKS})

weft_add_subdirectories(bench ${one_off_checks})
