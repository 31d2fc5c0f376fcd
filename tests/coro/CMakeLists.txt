weft_test(coro_tests)

if(TARGET pipeline)
  add_test(NAME Examples.PipelineLosesNothingAndStaysBounded COMMAND pipeline)
  set_tests_properties(Examples.PipelineLosesNothingAndStaysBounded PROPERTIES TIMEOUT 120)
endif()
