# A project outside the checkout runs the README's program, and one for each optional part, by every
# route. It does so with this build, and with a second that has the other linkage.

include(WeftMarkdown)
weft_extract_code("${PROJECT_SOURCE_DIR}/README.md" programs fragments)
list(GET programs 0 program)

set(routes fetch_content)
if(WEFT_INSTALL)
  list(APPEND routes find_package pkg_config)
  find_program(WEFT_DPKG_SHLIBDEPS dpkg-shlibdeps)
  find_program(WEFT_FILE_COMMAND file)
  if(WEFT_DPKG_SHLIBDEPS AND WEFT_FILE_COMMAND)
    list(APPEND routes deb)
  else()
    message(STATUS "weft: skipping the test of the .deb, which needs dpkg-dev and file")
  endif()
endif()

set(environment "CXX=${CMAKE_CXX_COMPILER}" "CXXFLAGS=${CMAKE_CXX_FLAGS}"
                "CMAKE_GENERATOR=${CMAKE_GENERATOR}")

# weft_try_routes(LINKAGE BUILD_FOLDER [PROPERTY VALUE...])
function(weft_try_routes linkage build)
  foreach(route IN LISTS routes)
    set(name Package.ReadmeProgramRuns/${linkage}/${route})
    add_test(NAME ${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/try_route.sh" ${route} "${build}"
                                  "${program}")
    # An install writes its manifest into the build folder.
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600
                                            RESOURCE_LOCK ${linkage}_install_manifest ${ARGN})
  endforeach()
endfunction()

set(linkages static shared)
if(BUILD_SHARED_LIBS)
  list(REVERSE linkages)
endif()
list(POP_FRONT linkages own_linkage other_linkage)
string(COMPARE EQUAL ${other_linkage} shared other_is_shared)
set(other_build "${CMAKE_CURRENT_BINARY_DIR}/${other_linkage}")

# Without optimisation, since only the packaging is under test.
add_test(NAME Package.Builds/${other_linkage}
         COMMAND "${CMAKE_CTEST_COMMAND}" --build-and-test "${PROJECT_SOURCE_DIR}" "${other_build}"
                 --build-generator "${CMAKE_GENERATOR}" --build-noclean --build-options
                 -DBUILD_SHARED_LIBS=${other_is_shared} -DCMAKE_BUILD_TYPE=None -DBUILD_TESTING=OFF
                 -DWEFT_BUILD_EXAMPLES=OFF -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0)
set_tests_properties(Package.Builds/${other_linkage} PROPERTIES
                     ENVIRONMENT "${environment}" TIMEOUT 600 FIXTURES_SETUP other_linkage)

weft_try_routes(${own_linkage} "${PROJECT_BINARY_DIR}")
weft_try_routes(${other_linkage} "${other_build}" FIXTURES_REQUIRED other_linkage)
