weft_test(io_tests LINK weft::io ${CMAKE_DL_LIBS})

# The whole program once more for each kind of kernel that weft may meet.
function(weft_io_variant name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ENVIRONMENT;THROUGH")
  add_test(NAME IoSuite.${name} COMMAND ${arg_THROUGH} $<TARGET_FILE:io_tests> --gtest_brief=1)
  set_tests_properties(IoSuite.${name} PROPERTIES ENVIRONMENT "${arg_ENVIRONMENT}" TIMEOUT 300
                       SKIP_REGULAR_EXPRESSION "This variant cannot run here")
  # qemu-user has no io_uring, so there each variant would only repeat the tests above.
  set_tests_properties(IoSuite.${name} PROPERTIES DISABLED $<BOOL:${WEFT_TESTS_UNDER_QEMU}>)
endfunction()

weft_io_variant(OnEpoll ENVIRONMENT WEFT_IO_BACKEND=epoll)
weft_io_variant(OnACooperativeRing ENVIRONMENT WEFT_IO_BACKEND=io_uring WEFT_IO_RING_MODE=coop)
weft_io_variant(OnARingWithoutFlags ENVIRONMENT WEFT_IO_BACKEND=io_uring WEFT_IO_RING_MODE=plain)
weft_io_variant(OnAnEightEntryRing ENVIRONMENT WEFT_IO_BACKEND=io_uring WEFT_IO_RING_ENTRIES=8)
weft_io_variant(WithoutRoot THROUGH sh "${CMAKE_CURRENT_SOURCE_DIR}/without_root.sh")
weft_io_variant(WithoutRootOnEpoll ENVIRONMENT WEFT_IO_BACKEND=epoll
                THROUGH sh "${CMAKE_CURRENT_SOURCE_DIR}/without_root.sh")

if(TARGET echo_server)
  add_test(NAME IoExamples.WorkAsRealPrograms
           COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/examples_test.py" "${PROJECT_BINARY_DIR}/bin")
  set_tests_properties(IoExamples.WorkAsRealPrograms PROPERTIES TIMEOUT 120)
  add_test(NAME IoExamples.WorkOnEpoll
           COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/examples_test.py" "${PROJECT_BINARY_DIR}/bin")
  set_tests_properties(IoExamples.WorkOnEpoll PROPERTIES TIMEOUT 120
                       ENVIRONMENT WEFT_IO_BACKEND=epoll)
endif()

if(TARGET run_commands)
  add_test(NAME IoExamples.RunCommands
           COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/run_commands_test.py" $<TARGET_FILE:run_commands>)
  set_tests_properties(IoExamples.RunCommands PROPERTIES TIMEOUT 120)
endif()
