find_package(rapidcheck REQUIRED)
weft_test(timer_tests LINK rapidcheck)

if(TARGET scheduling)
  add_test(NAME Example.Scheduling COMMAND scheduling)
  set_tests_properties(Example.Scheduling PROPERTIES
    TIMEOUT 120
    PASS_REGULAR_EXPRESSION
      "delay +0 350 450 550\n.*skip +0 400 500 600\n.*catch_up +0 350 350 350 400 500 600\n.*0 450 550\n.*timed out after 3600 s and 12 attempts\n.*3 heartbeats")
endif()
