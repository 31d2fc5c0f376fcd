weft_program(scheduling main.cpp LINK weft::weft)
