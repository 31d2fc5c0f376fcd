# weft_counts links a private copy of the library. The compiler instruments that copy as it would
# for ThreadSanitizer, and the calls land in compiler_hooks.cpp instead.

# At -O2 in every build mode: the hooks must not call an instrumented copy of an inline function.
add_compile_options(-O2 -g1)
set(instrumented -fsanitize=thread $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)

file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
weft_program(weft_counts ${sources})
set_target_properties(weft_counts PROPERTIES EXCLUDE_FROM_ALL ON UNITY_BUILD OFF)
set_source_files_properties(self_check.cpp workloads.cpp PROPERTIES COMPILE_OPTIONS "${instrumented}")
# At a fixed address, so that addr2line can take a site as it is.
target_link_options(weft_counts PRIVATE -no-pie
                    LINKER:--wrap=syscall,--wrap=eventfd_write,--wrap=sched_getaffinity)

foreach(layer coro weft io)
  set(copy weft_counted_${layer})
  get_target_property(sources weft_${layer} SOURCES)
  get_target_property(libraries weft_${layer} LINK_LIBRARIES)
  list(FILTER libraries EXCLUDE REGEX "^weft::")
  add_library(${copy} OBJECT EXCLUDE_FROM_ALL ${sources})
  target_compile_features(${copy} PUBLIC cxx_std_20)
  target_compile_options(${copy} PRIVATE ${instrumented} -w)
  target_compile_definitions(${copy} PUBLIC $<TARGET_PROPERTY:weft_${layer},COMPILE_DEFINITIONS>)
  target_include_directories(${copy} PUBLIC $<TARGET_PROPERTY:weft_${layer},INCLUDE_DIRECTORIES>)
  target_link_libraries(${copy} PUBLIC ${libraries})
  set_target_properties(${copy} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(weft_counts PRIVATE ${copy})
endforeach()

# The file that defines worker::steal_from reports its calls, inlined or not, to steal_attempts.cpp.
get_target_property(folder weft_weft SOURCE_DIR)
set_source_files_properties("${folder}/work_stealing/search.cpp" PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS
  "-finstrument-functions;$<$<CXX_COMPILER_ID:GNU>:-finstrument-functions-exclude-file-list=/include/>")
