# Each public header is compiled alone, with only its own layer's include paths. The compiler also
# prints every file it read, and none may belong to a private dependency.

get_property(optional_parts GLOBAL PROPERTY WEFT_OPTIONAL_PARTS)
foreach(layer IN ITEMS coro weft io ${optional_parts})
  get_target_property(include_dir weft_${layer} WEFT_INCLUDE_DIR)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${include_dir}" "${include_dir}/*.hpp")
  # The one that is for spdlog's users is included by no other.
  list(FILTER headers EXCLUDE REGEX "/detail/|/log_pattern\\.hpp$")
  set(include_paths "$<TARGET_PROPERTY:weft_${layer},INTERFACE_INCLUDE_DIRECTORIES>")
  # Qt's headers may come first, and define these. Asio itself has an `emit`.
  set(qt_keywords -Demit=@ -Dforeach=@ -Dforever=@ -Dsignals=@ -Dslots=@)
  if(layer STREQUAL "asio")
    list(REMOVE_ITEM qt_keywords -Demit=@)
  endif()
  foreach(header IN LISTS headers)
    set(name Headers.CompilesAloneWithoutPrivateDependencies/${header})
    add_test(NAME ${name} COMMAND_EXPAND_LISTS
             COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 -Wall -Wextra -Wpedantic -Werror ${qt_keywords}
                     "-I$<JOIN:${include_paths},;-I>" -fsyntax-only -MD -MF - -include ${header}
                     -x c++ /dev/null)
    set_tests_properties(${name} PROPERTIES
                         FAIL_REGULAR_EXPRESSION "/spdlog/;/fmt/;/openssl/;/liburing[./];/io_uring\\.h[^p]")
  endforeach()
endforeach()
