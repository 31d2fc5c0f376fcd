weft_program(echo_server main.cpp LINK weft::io)
