# The install rules: the three main libraries, the two tools, the CMake package and the .deb.

include(CMakePackageConfigHelpers)

set(hwloc_module "")
set(archive_needs_hwloc FALSE)
if(TARGET PkgConfig::weft_hwloc)
  set(hwloc_module hwloc)
  if(NOT BUILD_SHARED_LIBS)
    set(archive_needs_hwloc TRUE)
  endif()
endif()

weft_install_layer(coro weft-coro "Tasks, fork-join, cancellation, locks and channels")
weft_install_layer(weft weft "Thread pools, work stealing, futures and timers"
                   PUBLIC weft-coro PRIVATE spdlog ${hwloc_module})
weft_install_layer(io weft-io "Sockets, files, signals and child processes on io_uring or epoll"
                   PUBLIC weft PRIVATE liburing)

# The program stays beside its modules, and bin/ gets a relative link to it.
set(check_dir "${CMAKE_INSTALL_DATADIR}/weft/check_awaits")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/src/check_awaits/" DESTINATION "${check_dir}"
        FILES_MATCHING PATTERN "*.py" PATTERN "*.cmake" PATTERN __pycache__ EXCLUDE)
install(PROGRAMS "${PROJECT_SOURCE_DIR}/src/check_awaits/weft-check-awaits"
        DESTINATION "${check_dir}")
file(RELATIVE_PATH to_check "${CMAKE_INSTALL_FULL_BINDIR}"
     "${CMAKE_INSTALL_FULL_DATADIR}/weft/check_awaits/weft-check-awaits")
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/links")
file(CREATE_LINK "${to_check}" "${PROJECT_BINARY_DIR}/links/weft-check-awaits" SYMBOLIC)
install(FILES "${PROJECT_BINARY_DIR}/links/weft-check-awaits" TYPE BIN)

install(DIRECTORY "${PROJECT_SOURCE_DIR}/src/gdb" DESTINATION "${CMAKE_INSTALL_DATADIR}/weft"
        FILES_MATCHING PATTERN "*.py" PATTERN __pycache__ EXCLUDE)

configure_package_config_file("${CMAKE_CURRENT_LIST_DIR}/weft-config.cmake.in" weft-config.cmake
                              INSTALL_DESTINATION "${WEFT_PACKAGE_DIR}" PATH_VARS check_dir
                              NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/weft-config.cmake"
              "${PROJECT_BINARY_DIR}/weft-config-version.cmake" DESTINATION "${WEFT_PACKAGE_DIR}")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME libweft-dev)
  set(CPACK_PACKAGE_CONTACT "The weft developers")
  set(CPACK_PACKAGE_DESCRIPTION
      "Headers, libraries, weft-check-awaits, a gdb script, and files for CMake and pkg-config.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libspdlog-dev (>= 1:1.10), liburing-dev (>= 2.3), pkg-config")
  if(hwloc_module)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libhwloc-dev (>= 2.8)")
  endif()
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3 (>= 3.10)")
  get_property(suggested GLOBAL PROPERTY WEFT_DEBIAN_SUGGESTS)
  list(APPEND suggested "gdb (>= 13)")
  list(JOIN suggested ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ${BUILD_SHARED_LIBS})
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ${BUILD_SHARED_LIBS})
  include(CPack)
endif()
