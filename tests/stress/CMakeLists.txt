weft_needs(CLI11)

file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
weft_program(weft_stress ${sources} ../faults/heap.cpp
  LINK weft::io weft_test_support CLI11::CLI11)
if(TARGET weft::tls)
  find_package(OpenSSL 3 REQUIRED)
  target_sources(weft_stress PRIVATE ../tls/authority.cpp)
  target_link_libraries(weft_stress PRIVATE weft::tls OpenSSL::SSL)
  target_compile_definitions(weft_stress PRIVATE WEFT_STRESS_HAS_TLS)
endif()
if(TARGET weft::asio)
  target_link_libraries(weft_stress PRIVATE weft::asio)
  target_compile_definitions(weft_stress PRIVATE WEFT_STRESS_HAS_ASIO)
  # Asio has fences, which ThreadSanitizer cannot see.
  target_compile_options(weft_stress PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
endif()

# A round that times out prints the task dump, before ctest's own timeout strikes.
# An empty WEFT_IO_BACKEND gives io_uring wherever a ring can be made.
foreach(backend IN ITEMS "" epoll)
  foreach(workers 1 2 16)
    string(JOIN . name Stress Workers${workers} ${backend})
    add_test(NAME ${name} COMMAND weft_stress --rounds 25 --round-timeout 100 --workers ${workers})
    set_tests_properties(${name} PROPERTIES TIMEOUT 120 ENVIRONMENT WEFT_IO_BACKEND=${backend})
  endforeach()
endforeach()
