find_path(WEFT_RELACY_INCLUDE_DIR relacy/relacy.hpp)
if(NOT WEFT_RELACY_INCLUDE_DIR)
  message(STATUS "weft: skipping tests/model, which needs Relacy")
  return()
endif()
# Relacy switches stacks and replaces operator new behind a sanitizer's back.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()

weft_test(weft_model_tests)
target_include_directories(weft_model_tests SYSTEM PRIVATE "${WEFT_RELACY_INCLUDE_DIR}")
# Its macros must reach no other file, and it is where the time goes.
set_source_files_properties(relacy.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS "-O1;-g0;-U_FORTIFY_SOURCE")
