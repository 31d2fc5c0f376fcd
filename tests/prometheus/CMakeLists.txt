if(TARGET weft::prometheus)
  weft_test(prometheus_tests LINK weft::prometheus)
endif()
