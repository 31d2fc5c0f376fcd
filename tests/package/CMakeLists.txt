# A project outside the checkout runs the README's program. try_route.sh knows further routes, which
# are left out here for their cost.

include(WeftMarkdown)
weft_extract_code("${PROJECT_SOURCE_DIR}/README.md" programs fragments)
list(GET programs 0 program)

set(routes fetch_content)
if(WEFT_INSTALL)
  list(APPEND routes find_package pkg_config)
endif()

foreach(route IN LISTS routes)
  set(name Package.ReadmeProgramRuns/${route})
  add_test(NAME ${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/try_route.sh" ${route}
                                "${PROJECT_BINARY_DIR}" "${program}")
  set(environment "CXX=${CMAKE_CXX_COMPILER}" "CXXFLAGS=${CMAKE_CXX_FLAGS}"
                  "CMAKE_GENERATOR=${CMAKE_GENERATOR}")
  # An install writes its manifest into the build folder.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600
                                          RESOURCE_LOCK install_manifest)
endforeach()
