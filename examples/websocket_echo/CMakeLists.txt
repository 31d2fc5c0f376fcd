if(NOT TARGET weft::asio)
  return()
endif()
weft_needs(Boost 1.81 CONFIG)
weft_needs(CLI11)

weft_program(websocket_echo main.cpp LINK weft::asio CLI11::CLI11)
