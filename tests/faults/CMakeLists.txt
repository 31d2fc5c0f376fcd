weft_test(weft_fault_tests LINK weft::io spdlog::spdlog ${CMAKE_DL_LIBS})
