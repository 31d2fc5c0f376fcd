weft_program(file_copy main.cpp LINK weft::io)
