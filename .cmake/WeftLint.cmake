# Shapes compile_commands.json for `./dev lint`. clang-tidy spends most of its time on the system's
# headers, once for each translation unit, so targets are merged into a few large ones. A target
# that is not named here is still checked, by itself.

# weft_lint_together(NAME TARGETS...) replaces the compile commands of TARGETS by one.
function(weft_lint_together name)
  add_library(lint_${name} OBJECT EXCLUDE_FROM_ALL)
  set_target_properties(lint_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_features(lint_${name} PRIVATE cxx_std_20)
  weft_warnings(lint_${name})
  foreach(target IN LISTS ARGN)
    get_target_property(sources ${target} SOURCES)
    get_target_property(folder ${target} SOURCE_DIR)
    list(TRANSFORM sources PREPEND "${folder}/" REGEX "^[^/]")
    list(TRANSFORM sources REPLACE "/[^/]+/\\.\\./" "/")  # So that a file of two targets counts once.
    target_sources(lint_${name} PRIVATE ${sources})
    set(paths $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
    target_include_directories(lint_${name} PRIVATE ${paths})
    target_include_directories(lint_${name} SYSTEM PRIVATE "$<FILTER:${paths},INCLUDE,^/usr/(include|lib)/>")
    target_compile_definitions(lint_${name} PRIVATE $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endforeach()
endfunction()

weft_lint_together(libraries weft_coro weft_weft weft_io weft_prometheus weft_tls
                   weft_test_plugin)
weft_lint_together(examples chat_server curl_client echo_server example_batch fetch_urls file_copy
                   http_service http_service_parts merge_sort pipeline postgres_client
                   postgres_queries run_commands scheduling tcp_proxy websocket_echo word_count)
weft_lint_together(benchmarks weft_bench weft_counts)
# Each main gets a name of its own, and may still leave out its return.
foreach(programs lint_examples lint_benchmarks)
  set_target_properties(${programs} PROPERTIES UNITY_BUILD_UNIQUE_ID WEFT_SOURCE_ID)
  target_compile_definitions(${programs} PRIVATE main=WEFT_SOURCE_ID)
  target_compile_options(${programs} PRIVATE -Wno-return-type -Wno-deprecated-declarations)
endforeach()
# Two groups, since the fault tests and the I/O tests replace the same system functions.
weft_lint_together(task_tests weft_test_support coro_tests timer_tests work_stealing_tests
                   weft_fault_tests alignment_tests plugin_tests word_count_tests example_test_support
                   postgres_tests curl_client_tests asio_tests)
weft_lint_together(service_tests thread_pool_test diagnostics_tests io_tests jdk_test
                   prometheus_tests run_loop_tests tls_tests tracing_tests
                   http_service_tests weft_stress)
