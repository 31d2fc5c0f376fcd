# Programs that were written against a release keep working. Each release is named by its commit.
set(releases 8356aa2)

if(NOT WEFT_INSTALL)
  return()
endif()
foreach(release IN LISTS releases)
  set(name Compatibility.ProgramsOfAReleaseStillWork/${release})
  add_test(NAME ${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/try_release.sh" ${release}
                                "${PROJECT_BINARY_DIR}")
  set(environment "CXX=${CMAKE_CXX_COMPILER}" "CXXFLAGS=${CMAKE_CXX_FLAGS}"
                  "CMAKE_GENERATOR=${CMAKE_GENERATOR}")
  # It is the longest test, so its cost makes it start first.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 1200 COST 100
                                          SKIP_RETURN_CODE 77)
endforeach()
