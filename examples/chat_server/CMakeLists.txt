weft_needs(fmt 9)

weft_program(chat_server ../printable.cpp connection.cpp line_splitter.cpp main.cpp rooms.cpp
  LINK weft::io fmt::fmt spdlog::spdlog)
