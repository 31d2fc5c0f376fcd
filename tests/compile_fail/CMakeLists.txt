# Misuse that must not compile. check.cmake says how the cases are written.

# `misuse` is REFUSED, or ACCEPTED for a compiler that handles it correctly.
function(weft_compile_check name source misuse)
  add_test(NAME CompileFail.${name}
    COMMAND "${CMAKE_COMMAND}" "-DCOMPILER=${CMAKE_CXX_COMPILER}"
            "-DCOMPILER_ID=${CMAKE_CXX_COMPILER_ID}" "-DROOT=${PROJECT_SOURCE_DIR}"
            "-DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/${source}" "-DEXPECTED=${misuse}"
            -P "${CMAKE_CURRENT_SOURCE_DIR}/check.cmake")
  set_tests_properties(CompileFail.${name} PROPERTIES TIMEOUT 300)
endfunction()

weft_compile_check(MisuseIsRefusedWithTheFix misuse.cxx REFUSED)
weft_compile_check(WhatIsNoArmIsRefusedWithTheFix select.cxx REFUSED)
weft_compile_check(WhatCannotBeSortedOrScannedIsRefused sort_and_scan.cxx REFUSED)
weft_compile_check(MisusedGeneratorsAreRefusedWithTheFix generators.cxx REFUSED)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  weft_compile_check(TemporariesThatGcc12CorruptsAreRefused temporaries.cxx REFUSED)
else()
  weft_compile_check(TemporariesCompileWhereTheyAreSafe temporaries.cxx ACCEPTED)
endif()
