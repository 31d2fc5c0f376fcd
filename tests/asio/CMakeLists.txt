if(NOT TARGET weft::asio OR NOT TARGET weft::tls)
  return()
endif()
weft_needs(Boost 1.81 CONFIG)
weft_needs(OpenSSL 3)

weft_test(asio_tests LINK weft::asio weft::tls OpenSSL::SSL)
target_sources(asio_tests PRIVATE ../tls/authority.cpp)
# Asio has fences, which ThreadSanitizer cannot see.
target_compile_options(asio_tests PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)

add_test(NAME AsioSuite.OnEpoll COMMAND asio_tests --gtest_brief=1)
set_tests_properties(AsioSuite.OnEpoll PROPERTIES ENVIRONMENT WEFT_IO_BACKEND=epoll TIMEOUT 300)

if(TARGET websocket_echo)
  # Only Debian's own interpreter sees python3-websockets.
  add_test(NAME WebSocketEcho.AgainstPythonWebsockets
           COMMAND /usr/bin/python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/websocket_echo_test.py")
  set_tests_properties(WebSocketEcho.AgainstPythonWebsockets PROPERTIES TIMEOUT 300
                       ENVIRONMENT "WEBSOCKET_ECHO=$<TARGET_FILE:websocket_echo>")
endif()
