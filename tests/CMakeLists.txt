find_package(GTest REQUIRED)
include(GoogleTest)

# weft_test(NAME [LINK LIBRARIES...]) makes one GoogleTest program of this folder's sources. Each of
# its tests runs in a process of its own, under a timeout.
function(weft_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LINK)
  file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
  weft_program(${name} ${sources} LINK weft_test_support GTest::gtest_main ${arg_LINK})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/src")
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 120)
endfunction()

# These folders are slow, and give the same answer in every build mode.
set(one_off_checks compile_fail docs headers model package)
set(WEFT_ONE_OFF_CHECKS "${one_off_checks}" CACHE STRING "Which of the one-off checks to add")
list(REMOVE_ITEM one_off_checks ${WEFT_ONE_OFF_CHECKS})

weft_add_subdirectories(bench ${one_off_checks})
