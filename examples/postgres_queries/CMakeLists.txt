weft_needs(CLI11)
weft_needs(fmt 9)
weft_needs(PostgreSQL 15)

# The part to copy, which tests/postgres also tests alone.
add_library(postgres_client STATIC cancel_request.cpp connection.cpp connection_pool.cpp)
target_include_directories(postgres_client INTERFACE "${PROJECT_SOURCE_DIR}/examples")
target_link_libraries(postgres_client PUBLIC weft::io PostgreSQL::PostgreSQL PRIVATE fmt::fmt)
weft_warnings(postgres_client)

weft_program(postgres_queries main.cpp LINK postgres_client CLI11::CLI11 fmt::fmt)
