# Compiles every cpp block of the README and the manual, and runs each program that does not wait
# for a signal.

include(WeftMarkdown)

find_package(PkgConfig REQUIRED)
pkg_check_modules(docs_event_loops REQUIRED IMPORTED_TARGET glib-2.0 libuv Qt6Core)

set(libraries weft::io spdlog::spdlog PkgConfig::docs_event_loops
              $<TARGET_NAME_IF_EXISTS:weft::prometheus> $<TARGET_NAME_IF_EXISTS:weft::tls>
              $<TARGET_NAME_IF_EXISTS:weft::asio> $<TARGET_NAME_IF_EXISTS:postgres_client>)
# A block may name a result just to show its type. Optimising would only cost time.
add_compile_options(-O0 -Wno-unused-variable -Wno-unused-but-set-variable -Wno-unused-parameter)
# g++ takes a page that `#line` names for a header, and objects to its local types.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

add_library(docs_fragments OBJECT)
target_include_directories(docs_fragments PRIVATE .)
target_link_libraries(docs_fragments PRIVATE ${libraries})
weft_warnings(docs_fragments)

file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/docs/*.md")
foreach(page IN LISTS pages ITEMS "${PROJECT_SOURCE_DIR}/README.md")
  weft_extract_code("${page}" programs fragments)
  target_sources(docs_fragments PRIVATE ${fragments})
  foreach(program IN LISTS programs)
    cmake_path(GET program STEM name)
    weft_program(docs_${name} "${program}" LINK ${libraries})
    file(STRINGS "${program}" waits_for_signal REGEX signal_set)
    if(NOT waits_for_signal)
      add_test(NAME Docs.ProgramRuns/${name} COMMAND docs_${name})
      set_tests_properties(Docs.ProgramRuns/${name} PROPERTIES TIMEOUT 60)
    endif()
  endforeach()
endforeach()
