weft_program(merge_sort main.cpp LINK weft::weft)
# clang 19 warns about a call inside libstdc++ 12's own std::stable_sort.
target_compile_options(merge_sort PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
