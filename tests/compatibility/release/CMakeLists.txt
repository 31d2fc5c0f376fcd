# try_release.sh puts this in the place of a release's own top-level file, so that its examples and
# its manual are built as they were, but with an installed weft.
cmake_minimum_required(VERSION 3.25)
project(released_programs LANGUAGES CXX)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/.cmake")
include(WeftTargets)
find_package(weft 1.0 REQUIRED OPTIONAL_COMPONENTS prometheus)

add_subdirectory(examples)
add_subdirectory(tests/docs)
