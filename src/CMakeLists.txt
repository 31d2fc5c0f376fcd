weft_layer(weft "${PROJECT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}")
set_target_properties(weft_weft PROPERTIES OUTPUT_NAME weft)
target_link_libraries(weft_weft PUBLIC weft::coro PRIVATE spdlog::spdlog)

include(WeftOptionalPart)
weft_add_subdirectories()
