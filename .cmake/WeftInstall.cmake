# The install rules: libraries, headers, the CMake package, pkg-config files and the .deb.

include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/weft")

# weft_install_layer(NAME MODULE DESCRIPTION [PUBLIC MODULES...] [PRIVATE MODULES...]) installs
# weft::NAME, also as the pkg-config module MODULE that requires the others.
function(weft_install_layer name module description)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "PUBLIC;PRIVATE")
  set(target weft_${name})
  if(NOT TARGET ${target})
    return()
  endif()
  get_target_property(include_dir ${target} WEFT_INCLUDE_DIR)
  install(DIRECTORY "${include_dir}/" TYPE INCLUDE FILES_MATCHING PATTERN "*.hpp")
  install(TARGETS ${target} EXPORT ${target})
  install(EXPORT ${target} NAMESPACE weft:: FILE ${name}-targets.cmake DESTINATION "${package_dir}")

  # With only an archive installed, `pkg-config --libs` has to work without `--static`.
  if(NOT BUILD_SHARED_LIBS)
    list(APPEND arg_PUBLIC ${arg_PRIVATE})
    set(arg_PRIVATE "")
  endif()
  list(JOIN arg_PUBLIC " " requires)
  list(JOIN arg_PRIVATE " " requires_private)
  string(REPLACE "-" "_" library ${module})
  file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/weft.pc.in" pkgconfig/${module}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/pkgconfig/${module}.pc"
          DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()

weft_install_layer(coro weft-coro "Tasks, fork-join, cancellation, locks and channels")
weft_install_layer(weft weft "Thread pools, work stealing, futures and timers"
                   PUBLIC weft-coro PRIVATE spdlog)
weft_install_layer(io weft-io "Sockets, files and signals on io_uring or epoll"
                   PUBLIC weft PRIVATE liburing)
weft_install_layer(prometheus weft-prometheus "Executor statistics for Prometheus"
                   PUBLIC weft prometheus-cpp-core)

configure_package_config_file("${CMAKE_CURRENT_LIST_DIR}/weft-config.cmake.in" weft-config.cmake
                              INSTALL_DESTINATION "${package_dir}" NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/weft-config.cmake"
              "${PROJECT_BINARY_DIR}/weft-config-version.cmake" DESTINATION "${package_dir}")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME libweft-dev)
  set(CPACK_PACKAGE_CONTACT "The weft developers")
  set(CPACK_PACKAGE_DESCRIPTION "Headers, libraries, and the files for CMake and pkg-config.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libspdlog-dev (>= 1:1.10), liburing-dev (>= 2.3), pkg-config")
  if(TARGET weft_prometheus)
    set(CPACK_DEBIAN_PACKAGE_SUGGESTS prometheus-cpp-dev)
  endif()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ${BUILD_SHARED_LIBS})
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ${BUILD_SHARED_LIBS})
  include(CPack)
endif()
