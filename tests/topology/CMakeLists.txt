if(NOT TARGET PkgConfig::weft_hwloc)
  message(STATUS "weft: skipping tests/topology, which needs hwloc")
  return()
endif()

weft_test(topology_tests)
