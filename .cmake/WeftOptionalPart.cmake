# An optional part is a library that brings a dependency which the rest of weft does without. It is
# a folder src/NAME with its public header in include/weft/, and a CMakeLists.txt of one call:
#
#   weft_optional_part(NAME DESCRIPTION [HEADER_ONLY]
#     PACKAGE    what find_package needs to find the dependency
#     LINK       the arguments of target_link_libraries
#     PKG_CONFIG [PUBLIC MODULES...] [PRIVATE MODULES...]
#     DEBIAN     the dependency's -dev package)
#
# Where the dependency is found, that makes the target weft::NAME, the find_package component NAME
# and the pkg-config module weft-NAME. Elsewhere the part is skipped with a message.
function(weft_optional_part name description)
  cmake_parse_arguments(PARSE_ARGV 2 arg HEADER_ONLY DEBIAN "PACKAGE;LINK;PKG_CONFIG")
  list(GET arg_PACKAGE 0 dependency)

  # Installed even for a part that is skipped, so that find_package can say why it is missing.
  if(WEFT_INSTALL)
    list(JOIN arg_PACKAGE " " find_arguments)
    configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/component.cmake.in" ${name}-component.cmake
                   @ONLY)
    install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${name}-component.cmake"
            DESTINATION "${WEFT_PACKAGE_DIR}")
  endif()

  find_package(${arg_PACKAGE} QUIET)
  if(NOT ${dependency}_FOUND)
    message(STATUS "weft: skipping weft::${name}, which needs ${dependency}")
    return()
  endif()

  if(arg_HEADER_ONLY)
    weft_header_layer(${name} "${CMAKE_CURRENT_SOURCE_DIR}/include")
  else()
    weft_layer(${name} "${CMAKE_CURRENT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}")
    target_include_directories(weft_${name} PRIVATE "${PROJECT_SOURCE_DIR}/src")
  endif()
  target_link_libraries(weft_${name} ${arg_LINK})
  set_property(GLOBAL APPEND PROPERTY WEFT_OPTIONAL_PARTS ${name})
  set_property(GLOBAL APPEND PROPERTY WEFT_DEBIAN_SUGGESTS ${arg_DEBIAN})
  if(WEFT_INSTALL)
    weft_install_layer(${name} weft-${name} "${description}" ${arg_PKG_CONFIG})
  endif()
endfunction()
