# Compiles SOURCE twice. As it is, it must compile without a warning. With MISUSE defined, each
#
#   // refused: TEXT
#
# must be followed by a line whose first error holds TEXT.
# A template reports only once, so no two cases may instantiate the same one.

cmake_minimum_required(VERSION 3.25)

function(compile)
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E env LC_ALL=C
            "${COMPILER}" -std=c++20 -fsyntax-only -Wall -Wextra -Werror -ftemplate-backtrace-limit=0
            "-I${ROOT}/include" "-I${ROOT}/coro/include" "-I${ROOT}/io/include" ${ARGN} "${SOURCE}"
    RESULT_VARIABLE failed ERROR_VARIABLE output)
  return(PROPAGATE failed output)
endfunction()

# CMake's lists would split at a semicolon, and not split between brackets.
function(split_lines text result)
  string(REGEX REPLACE "[][;\\]" " " text "${text}")
  string(REPLACE "\n" ";" ${result} "${text}")
  return(PROPAGATE ${result})
endfunction()

function(keep_first variable value)
  if(NOT DEFINED ${variable})
    set(${variable} "${value}" PARENT_SCOPE)
  endif()
endfunction()

compile()
if(failed)
  message(FATAL_ERROR "The correct twins do not compile:\n${output}")
endif()

if(COMPILER_ID MATCHES "Clang")
  set(no_limit -ferror-limit=0)
endif()
compile(-DMISUSE ${no_limit})
if(EXPECTED STREQUAL "ACCEPTED")
  if(failed)
    message(FATAL_ERROR "This compiler should accept every case:\n${output}")
  endif()
  return()
endif()

# error_at_N is line N's first error. g++ traces an instantiation before its error, clang after.
cmake_path(GET SOURCE FILENAME name)
split_lines("${output}" diagnostics)
foreach(line IN LISTS diagnostics)
  if(line MATCHES "${name}:([0-9]+):[0-9]+: +(error|required from here)")
    set(cause ${CMAKE_MATCH_1})
  endif()
  if(line MATCHES "^[^ ].*: error: (.*)")
    set(error "${CMAKE_MATCH_1}")
    keep_first(error_at_${cause} "${error}")
    set(cause "")
  elseif(line MATCHES "${name}:([0-9]+):[0-9]+: note: in instantiation")
    keep_first(error_at_${CMAKE_MATCH_1} "${error}")
  endif()
endforeach()

file(READ "${SOURCE}" source)
split_lines("${source}" lines)
set(next_line 1)
set(case_count 0)
foreach(line IN LISTS lines)
  math(EXPR next_line "${next_line} + 1")
  if(line MATCHES "// refused: (.+)")
    math(EXPR case_count "${case_count} + 1")
    string(FIND "${error_at_${next_line}}" "${CMAKE_MATCH_1}" position)
    if(position EQUAL -1)
      string(APPEND problems "${name}:${next_line} was not refused with \"${CMAKE_MATCH_1}\"\n")
    endif()
  endif()
endforeach()

if(case_count EQUAL 0)
  set(problems "${name} has no cases")
endif()
if(problems)
  message(NOTICE "${output}")
  message(FATAL_ERROR "${problems}")
endif()
message(STATUS "${case_count} cases were refused")
