weft_needs(CLI11)
weft_needs(CURL 7.87)
weft_needs(fmt 9)

add_library(curl_client STATIC curl_client.cpp)
target_include_directories(curl_client PUBLIC .)
target_link_libraries(curl_client PUBLIC weft::io CURL::libcurl)
weft_warnings(curl_client)

weft_program(fetch_urls ../printable.cpp fetch.cpp main.cpp
  LINK curl_client example_batch CLI11::CLI11 fmt::fmt)
