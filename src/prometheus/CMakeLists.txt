weft_layer(prometheus "${CMAKE_CURRENT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(weft_prometheus PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(weft_prometheus PUBLIC weft::weft prometheus-cpp::core)
