cmake_minimum_required(VERSION 3.25)
project(hung LANGUAGES CXX)

option(WITH_IO "Also wait for I/O" OFF)

add_subdirectory(../../.. weft EXCLUDE_FROM_ALL)

add_executable(hung main.cpp running.cpp values.cpp waiting.cpp ../../support/thread_watch.cpp)
target_include_directories(hung PRIVATE ../..)
target_link_libraries(hung PRIVATE weft::weft)
if(WITH_IO)
  target_link_libraries(hung PRIVATE weft::io)
  target_compile_definitions(hung PRIVATE WITH_IO)
  # The script reads one name from it, and optimising it would only slow this build.
  target_compile_options(weft_io PRIVATE -O0)
endif()
