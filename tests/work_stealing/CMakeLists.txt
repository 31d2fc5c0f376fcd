weft_test(work_stealing_tests)

if(TARGET merge_sort)
  add_test(NAME Examples.MergeSortAgreesWithStableSort COMMAND merge_sort)
  set_tests_properties(Examples.MergeSortAgreesWithStableSort PROPERTIES TIMEOUT 120)
endif()
