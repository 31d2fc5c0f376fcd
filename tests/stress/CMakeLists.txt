weft_needs(CLI11)

file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
weft_program(weft_stress ${sources} ../faults/heap.cpp LINK weft_test_support CLI11::CLI11)

foreach(workers 1 2 16)
  add_test(NAME Stress.Workers${workers} COMMAND weft_stress --seconds 1 --workers ${workers})
  set_tests_properties(Stress.Workers${workers} PROPERTIES TIMEOUT 120)
endforeach()
