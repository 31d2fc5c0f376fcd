weft_program(merge_sort main.cpp LINK weft::weft)
