# The gdb script, on a program that is built anew with debug information by each compiler.
weft_needs(Python3 3.11)
find_program(WEFT_GDB gdb)
if(NOT WEFT_GDB)
  message(STATUS "weft: skipping tests/gdb, which needs gdb")
  return()
endif()

function(weft_gdb_test name script)
  add_test(NAME Gdb.${name} COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/${script}")
  set_tests_properties(Gdb.${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "GDB=${WEFT_GDB};${ARGN}")
endfunction()

# weft_gdb_tests_with(COMPILER OPTION...)
function(weft_gdb_tests_with compiler)
  find_program(path ${compiler} NO_CACHE)
  if(NOT path)
    message(STATUS "weft: skipping the part of tests/gdb that needs ${compiler}")
    return()
  endif()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${compiler}")
  add_test(NAME Gdb.ProgramBuilds/${compiler}
    COMMAND "${CMAKE_CTEST_COMMAND}" --build-and-test "${CMAKE_CURRENT_SOURCE_DIR}/program"
            "${folder}" --build-generator "${CMAKE_GENERATOR}" --build-noclean --build-options
            "-DCMAKE_CXX_COMPILER=${path}"
            "-DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}"
            -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_UNITY_BUILD=ON
            -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 ${ARGN})
  set_tests_properties(Gdb.ProgramBuilds/${compiler} PROPERTIES TIMEOUT 1200 COST 50
                       FIXTURES_SETUP gdb_${compiler})
  weft_gdb_test(ReadsAHungProgram/${compiler} script_test.py "PROGRAM=${folder}/hung")
  set_tests_properties(Gdb.ReadsAHungProgram/${compiler} PROPERTIES
                       FIXTURES_REQUIRED gdb_${compiler})
endfunction()

weft_gdb_tests_with(g++)
weft_gdb_tests_with(clang++-19 -DBUILD_SHARED_LIBS=ON -DWITH_IO=ON)
weft_gdb_test(AgreesWithTheSources sources_test.py)
if(WEFT_INSTALL)
  weft_gdb_test(LoadsFromAnInstallation install_test.py "BUILD=${PROJECT_BINARY_DIR}")
  set_tests_properties(Gdb.LoadsFromAnInstallation PROPERTIES RESOURCE_LOCK install_manifest)
endif()
