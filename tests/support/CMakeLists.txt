file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
add_library(weft_test_support STATIC ${sources})
target_include_directories(weft_test_support PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(weft_test_support PUBLIC weft::weft GTest::gmock PRIVATE spdlog::spdlog)
weft_warnings(weft_test_support)
target_precompile_headers(weft_test_support REUSE_FROM weft_test_pch)

# An object, since nothing refers to it and an archive would leave it out.
if(WEFT_TESTS_UNDER_QEMU)
  add_library(weft_qemu_skips OBJECT qemu/skips.cpp)
  target_link_libraries(weft_qemu_skips PRIVATE GTest::gtest)
  target_compile_features(weft_qemu_skips PRIVATE cxx_std_20)
  target_compile_definitions(weft_qemu_skips PRIVATE
                             WEFT_QEMU_SKIPS="${CMAKE_CURRENT_SOURCE_DIR}/qemu/skips.txt")
  weft_warnings(weft_qemu_skips)
  target_link_libraries(weft_test_support INTERFACE $<TARGET_OBJECTS:weft_qemu_skips>)
  add_dependencies(weft_test_support weft_qemu_skips)
endif()
