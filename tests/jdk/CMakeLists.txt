weft_test(jdk_test)
target_compile_definitions(jdk_test PRIVATE WEFT_RECORDED_SCENARIOS="${CMAKE_CURRENT_SOURCE_DIR}/scenarios.txt")
