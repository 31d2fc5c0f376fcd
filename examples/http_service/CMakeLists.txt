weft_needs(Boost 1.81 CONFIG)
weft_needs(CLI11)
weft_needs(fmt 9)
weft_needs(nlohmann_json)
weft_needs(prometheus-cpp CONFIG)

# The parts without I/O, which tests/examples also tests alone.
add_library(http_service_parts STATIC header_fields.cpp message.cpp request_line.cpp
  request_parser.cpp request_target.cpp syntax.cpp words.cpp)
target_include_directories(http_service_parts INTERFACE "${PROJECT_SOURCE_DIR}/examples")
target_link_libraries(http_service_parts PUBLIC weft::weft fmt::fmt PRIVATE Boost::headers)
weft_warnings(http_service_parts)

weft_program(http_service access_log.cpp connection.cpp main.cpp options.cpp routes.cpp
  tls_acceptor.cpp
  LINK http_service_parts weft::io weft::prometheus CLI11::CLI11 nlohmann_json::nlohmann_json
       $<TARGET_NAME_IF_EXISTS:weft::tls>)
target_compile_definitions(http_service PRIVATE HTTP_SERVICE_HAS_TLS=$<TARGET_EXISTS:weft::tls>)
