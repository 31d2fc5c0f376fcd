weft_program(tcp_proxy main.cpp LINK weft::io)
