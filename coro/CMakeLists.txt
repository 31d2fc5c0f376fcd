weft_layer(coro "${CMAKE_CURRENT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}/src")
target_link_libraries(weft_coro PUBLIC Threads::Threads)
