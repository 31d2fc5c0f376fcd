weft_needs(fmt 9)

weft_program(word_count census.cpp console.cpp count_file.cpp file_walk.cpp main.cpp tally.cpp
  LINK weft::io fmt::fmt)
target_compile_definitions(word_count PRIVATE WEFT_CHECKOUT="${PROJECT_SOURCE_DIR}")
