weft_needs(CLI11)
weft_needs(fmt 9)

weft_program(run_commands main.cpp LINK example_batch CLI11::CLI11 fmt::fmt)
