weft_test(diagnostics_tests LINK spdlog::spdlog)
