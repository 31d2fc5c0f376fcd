add_library(example_test_support STATIC child_process.cpp)
target_include_directories(example_test_support PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_compile_features(example_test_support PUBLIC cxx_std_20)
weft_warnings(example_test_support)

# weft_example_test(PROGRAM [LINK LIBRARIES...]) tests an example, if it is built, as a user runs it.
function(weft_example_test program)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LINK)
  if(NOT TARGET ${program})
    return()
  endif()
  weft_test(${program}_tests LINK example_test_support ${arg_LINK})
  target_compile_definitions(${program}_tests PRIVATE EXAMPLE_PROGRAM="$<TARGET_FILE:${program}>")
  add_dependencies(${program}_tests ${program})
endfunction()

weft_add_subdirectories()
