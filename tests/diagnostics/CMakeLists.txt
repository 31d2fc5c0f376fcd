weft_test(diagnostics_tests LINK spdlog::spdlog)
# In a unity build g++ takes every source for a header, and warns of each lambda in a coroutine frame.
target_compile_options(diagnostics_tests PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
