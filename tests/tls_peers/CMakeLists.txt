if(NOT TARGET weft::tls)
  return()
endif()
weft_needs(OpenSSL 3)
weft_needs(Python3 3.11)

weft_program(tls_peer tls_peer.cpp LINK weft::tls OpenSSL::SSL)
# What `./dev peers` builds.
add_custom_target(peer_programs DEPENDS tls_peer $<TARGET_NAME_IF_EXISTS:http_service>)

# weft_peer_test(NAME SCRIPT [ON_REQUEST]) runs a script once on each backend. One that is
# ON_REQUEST needs a server that `./dev peers` provides, and exists only for `ctest -C peers`.
function(weft_peer_test name script)
  cmake_parse_arguments(PARSE_ARGV 2 arg ON_REQUEST "" "")
  if(arg_ON_REQUEST)
    set(only CONFIGURATIONS peers)
    set(label LABELS peers)
  endif()
  foreach(test TlsPeers.${name} TlsPeers.${name}OnEpoll)
    add_test(NAME ${test} ${only}
             COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/${script}")
    set_tests_properties(${test} PROPERTIES TIMEOUT 300 ${label}
                         ENVIRONMENT "WEFT_PROGRAMS=${PROJECT_BINARY_DIR}/bin")
  endforeach()
  set_property(TEST TlsPeers.${name}OnEpoll APPEND PROPERTY ENVIRONMENT WEFT_IO_BACKEND=epoll)
endfunction()

weft_peer_test(AsServer server_test.py)
weft_peer_test(AsClient client_test.py)
if(TARGET http_service)
  weft_peer_test(HttpService http_service_test.py)
  weft_peer_test(Nginx nginx_test.py ON_REQUEST)
endif()
