weft_needs(CLI11)
weft_needs(fmt 9)

weft_program(run_commands command_lines.cpp console.cpp main.cpp
  LINK weft::io CLI11::CLI11 fmt::fmt)
