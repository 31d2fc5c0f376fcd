find_package(TBB REQUIRED)
find_package(Boost 1.81 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(Java 17 REQUIRED COMPONENTS Development)
include(UseJava)

add_jar(weft_bench_jdk JdkPeer.java ENTRY_POINT JdkPeer)
get_target_property(jar weft_bench_jdk JAR_FILE)

set(tokio_peer "${CMAKE_CURRENT_BINARY_DIR}/tokio_peer/target/release/tokio_peer")

file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
weft_program(weft_bench ${sources} ../tls/authority.cpp
             LINK weft::tls OpenSSL::SSL TBB::tbb Boost::headers PkgConfig::liburing
                  spdlog::spdlog)
target_compile_definitions(weft_bench PRIVATE
                           "JDK_PEER_COMMAND=\"'${Java_JAVA_EXECUTABLE}' -jar '${jar}'\""
                           "TOKIO_PEER_COMMAND=\"'${tokio_peer}'\"")
# A short loop that straddles a cache line runs 40% slower, whichever contender it falls to.
target_compile_options(weft_bench PRIVATE -falign-loops=32)
# Boost.Sort calls std::get_temporary_buffer.
set_source_files_properties(boost_sort_peer.cpp PROPERTIES
                            COMPILE_OPTIONS -Wno-deprecated-declarations)
# Each contender is compiled alone, as its users would.
set_target_properties(weft_bench PROPERTIES UNITY_BUILD OFF)
add_dependencies(weft_bench weft_bench_jdk)

add_subdirectory(counts)

# The linter only reads the C++, so it needs no Rust.
if(NOT WEFT_LINT)
  add_subdirectory(tokio_peer)
  add_dependencies(weft_bench weft_bench_tokio)
endif()
