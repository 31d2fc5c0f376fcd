if(NOT TARGET postgres_queries)
  return()
endif()
weft_needs(Python3 3.11)

# Not a weft_test: it needs the server that the script starts.
file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
weft_program(postgres_tests ${sources} LINK postgres_client GTest::gmock GTest::gtest_main)
set_target_properties(postgres_tests PROPERTIES EXCLUDE_FROM_ALL ON)
target_compile_definitions(postgres_tests PRIVATE POSTGRES_QUERIES="$<TARGET_FILE:postgres_queries>")
add_dependencies(postgres_tests postgres_queries)
add_dependencies(peer_programs postgres_tests)

weft_peer_test(Postgres Queries with_server.py ON_REQUEST)
