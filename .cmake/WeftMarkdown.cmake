# Turns the C++ in a Markdown page into source files.

# Leaves the file alone if it would not change, so that nothing is rebuilt.
function(weft_write_source path text)
  file(WRITE "${path}.new" "${text}")
  file(COPY_FILE "${path}.new" "${path}" ONLY_IF_DIFFERENT)
endfunction()

# weft_extract_code(PAGE PROGRAMS FRAGMENTS) sets PROGRAMS to one file for each cpp block that has a
# main(), and FRAGMENTS to one file with all the other blocks, or to nothing. Diagnostics point into
# the page.
function(weft_extract_code page programs_result fragments_result)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${page}")
  cmake_path(GET page STEM stem)
  string(MAKE_C_IDENTIFIER "${stem}" name)
  string(TOLOWER "${name}" name)
  set(programs "")
  set(fragments "")
  set(line 1)
  file(READ "${page}" rest)

  while(TRUE)
    string(FIND "${rest}" "```cpp\n" start)
    if(start EQUAL -1)
      break()
    endif()
    math(EXPR start "${start} + 7")
    string(SUBSTRING "${rest}" 0 ${start} skipped)
    string(SUBSTRING "${rest}" ${start} -1 rest)
    string(REGEX REPLACE "[^\n]" "" newlines "${skipped}")
    string(LENGTH "${newlines}" count)
    math(EXPR line "${line} + ${count}")
    string(FIND "${rest}" "```" length)
    string(SUBSTRING "${rest}" 0 ${length} code)
    set(code "#line ${line} \"${page}\"\n${code}")

    if(code MATCHES "int main\\(")
      list(LENGTH programs number)
      list(APPEND programs "${CMAKE_CURRENT_BINARY_DIR}/${name}_${number}.cpp")
      list(GET programs -1 path)
      weft_write_source("${path}" "${code}")
    else()
      string(APPEND fragments "${code}")
    endif()
  endwhile()

  set(${programs_result} "${programs}" PARENT_SCOPE)
  set(${fragments_result} "" PARENT_SCOPE)
  if(NOT fragments STREQUAL "")
    # Repeated above the namespace, where they take effect.
    string(REGEX MATCHALL "#include <[^>\n]*>" includes "${fragments}")
    list(JOIN includes "\n" includes)
    set(path "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
    weft_write_source("${path}"
      "#include \"prelude.hpp\"\n${includes}\nnamespace page_${name} {\n${fragments}}\n")
    set(${fragments_result} "${path}" PARENT_SCOPE)
  endif()
endfunction()
