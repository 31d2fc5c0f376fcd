find_package(PkgConfig REQUIRED)
pkg_check_modules(event_loops REQUIRED IMPORTED_TARGET glib-2.0 libuv)
weft_test(run_loop_tests LINK weft::io PkgConfig::event_loops)
