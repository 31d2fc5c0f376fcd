if(NOT TARGET weft::tls)
  return()
endif()
weft_needs(OpenSSL 3)

weft_test(tls_tests LINK weft::tls OpenSSL::SSL)
target_sources(tls_tests PRIVATE ../io/io_support.cpp)
target_include_directories(tls_tests PRIVATE ..)

add_test(NAME TlsSuite.OnEpoll COMMAND tls_tests --gtest_brief=1)
set_tests_properties(TlsSuite.OnEpoll PROPERTIES ENVIRONMENT WEFT_IO_BACKEND=epoll TIMEOUT 300)
