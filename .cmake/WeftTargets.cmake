# What all of weft's own targets have in common. Nothing here reaches a user's targets.

include(GNUInstallDirs)

set(WEFT_PACKAGE_DIR "${CMAKE_INSTALL_LIBDIR}/cmake/weft")

option(WEFT_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

function(weft_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${WEFT_WARNINGS_AS_ERRORS}>:-Werror>)
  # g++ takes the sources that a unity file includes for headers, and objects to their local types.
  if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_compile_options(${target} PRIVATE -Wno-subobject-linkage)
  endif()
endfunction()

# weft_layer(NAME INCLUDE_DIR SOURCE_DIR) makes the library weft::NAME of the sources under
# SOURCE_DIR, less any subfolder that has a CMakeLists.txt of its own.
function(weft_layer name include_dir source_dir)
  set(target weft_${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${source_dir}/*.cpp")
  weft_subdirectories(others "${source_dir}")
  foreach(folder IN LISTS others)
    file(GLOB_RECURSE theirs "${source_dir}/${folder}/*.cpp")
    list(REMOVE_ITEM sources ${theirs})
  endforeach()
  add_library(${target} ${sources})
  add_library(weft::${name} ALIAS ${target})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${include_dir}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE "${source_dir}")
  # Templates reach into `detail`, so the binary interface lasts for one minor version.
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name}
    POSITION_INDEPENDENT_CODE ON
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    WEFT_INCLUDE_DIR "${include_dir}")
  # An installed shared layer finds the ones below it, under any prefix.
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
  # Without this, position-independent code cannot inline one of its own functions into another.
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  # Static TLS is quicker to reach, but a process has little of it for all that it loads later. So
  # it is not for an archive, of which any number of plugins may hold a copy.
  if(BUILD_SHARED_LIBS)
    target_compile_options(${target} PRIVATE -ftls-model=initial-exec)
  endif()
  weft_warnings(${target})
endfunction()

# weft_header_layer(NAME INCLUDE_DIR) makes weft::NAME of headers alone.
function(weft_header_layer name include_dir)
  set(target weft_${name})
  add_library(${target} INTERFACE)
  add_library(weft::${name} ALIAS ${target})
  target_include_directories(${target}
    INTERFACE $<BUILD_INTERFACE:${include_dir}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} WEFT_INCLUDE_DIR "${include_dir}")
endfunction()

# weft_install_layer(NAME MODULE DESCRIPTION [PUBLIC MODULES...] [PRIVATE MODULES...]) installs
# weft::NAME, also as the pkg-config module MODULE that requires the others.
function(weft_install_layer name module description)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "PUBLIC;PRIVATE")
  set(target weft_${name})
  get_target_property(include_dir ${target} WEFT_INCLUDE_DIR)
  install(DIRECTORY "${include_dir}/" TYPE INCLUDE FILES_MATCHING PATTERN "*.hpp")
  install(TARGETS ${target} EXPORT ${target})
  install(EXPORT ${target} NAMESPACE weft:: FILE ${name}-targets.cmake
          DESTINATION "${WEFT_PACKAGE_DIR}")

  # With only an archive installed, `pkg-config --libs` has to work without `--static`.
  if(NOT BUILD_SHARED_LIBS)
    list(APPEND arg_PUBLIC ${arg_PRIVATE})
    set(arg_PRIVATE "")
  endif()
  list(JOIN arg_PUBLIC " " requires)
  list(JOIN arg_PRIVATE " " requires_private)
  set(libraries "")
  get_target_property(type ${target} TYPE)
  if(NOT type STREQUAL "INTERFACE_LIBRARY")
    string(REPLACE "-" "_" library ${module})
    set(libraries "-L\${libdir} -l${library} ")
  endif()
  file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/weft.pc.in"
                 "${PROJECT_BINARY_DIR}/pkgconfig/${module}.pc" @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/pkgconfig/${module}.pc"
          DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()

# weft_program(NAME SOURCES... LINK LIBRARIES...) makes an example, a test or a benchmark.
function(weft_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LINK)
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${arg_LINK})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  weft_warnings(${name})
endfunction()

# weft_needs(PACKAGE [VERSION]) finds a package. Without it, the rest of the calling folder is skipped.
macro(weft_needs package)
  find_package(${package} ${ARGN} QUIET)
  if(NOT ${package}_FOUND)
    file(RELATIVE_PATH skipped "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
    message(STATUS "weft: skipping ${skipped}, which needs ${package}")
    return()
  endif()
endmacro()

# Sets `result` to the names of the folders in `parent` that have a CMakeLists.txt.
function(weft_subdirectories result parent)
  file(GLOB lists CONFIGURE_DEPENDS RELATIVE "${parent}" "${parent}/*/CMakeLists.txt")
  list(TRANSFORM lists REPLACE "/CMakeLists.txt$" "")
  set(${result} ${lists} PARENT_SCOPE)
endfunction()

# Adds every folder here that has a CMakeLists.txt, except those that are named.
function(weft_add_subdirectories)
  weft_subdirectories(folders "${CMAKE_CURRENT_SOURCE_DIR}")
  list(REMOVE_ITEM folders ${ARGN})
  foreach(folder IN LISTS folders)
    add_subdirectory(${folder})
  endforeach()
endfunction()
