# A user's project. try_route.sh copies it out of the checkout and adds main.cpp.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(WEFT_URL)
  # As in a project that has tests of its own.
  set(BUILD_TESTING ON)
  enable_testing()
  set(settings_before "${CMAKE_BUILD_TYPE}|${CMAKE_CXX_FLAGS}|${CMAKE_CXX_STANDARD}|${BUILD_SHARED_LIBS}")

  include(FetchContent)
  FetchContent_Declare(weft GIT_REPOSITORY "${WEFT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(weft)

  set(settings "${CMAKE_BUILD_TYPE}|${CMAKE_CXX_FLAGS}|${CMAKE_CXX_STANDARD}|${BUILD_SHARED_LIBS}")
  if(NOT settings STREQUAL settings_before)
    message(FATAL_ERROR "weft changed this project's settings to ${settings}")
  endif()
  get_directory_property(folders DIRECTORY "${weft_SOURCE_DIR}" SUBDIRECTORIES)
  if(folders MATCHES "/weft-src/(tests|examples)")
    message(FATAL_ERROR "weft added its ${CMAKE_MATCH_1} to this project")
  endif()
else()
  find_package(weft 1.0 REQUIRED OPTIONAL_COMPONENTS asio prometheus tls)
endif()

add_executable(main main.cpp)
target_link_libraries(main PRIVATE weft::io)

# try_route.sh builds this one by name, and expects a refusal.
add_library(awaits OBJECT EXCLUDE_FROM_ALL awaits.cxx)
target_link_libraries(awaits PRIVATE weft::coro)
weft_check_awaits(awaits)

add_executable(without_io without_io.cpp)
target_link_libraries(without_io PRIVATE weft::weft)

foreach(part asio prometheus tls)
  if(TARGET weft::${part})
    add_executable(with_${part} with_${part}.cpp)
    target_link_libraries(with_${part} PRIVATE weft::${part})
  endif()
endforeach()

# These properties take in whatever the linked targets pass on.
set(leaked "$<TARGET_PROPERTY:main,COMPILE_OPTIONS>$<TARGET_PROPERTY:main,COMPILE_DEFINITIONS>")
add_custom_target(no_flag_leaks ALL COMMAND test "leaked:${leaked}" = "leaked:" VERBATIM)
