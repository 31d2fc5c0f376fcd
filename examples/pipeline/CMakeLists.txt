weft_program(pipeline main.cpp LINK weft::weft)
