find_package(nlohmann_json REQUIRED)
weft_test(tracing_tests LINK nlohmann_json::nlohmann_json)
