# What run_commands and fetch_urls have in common: each does a job for every line of a list.
weft_needs(fmt 9)

add_library(example_batch STATIC console.cpp lines.cpp run.cpp)
target_link_libraries(example_batch PUBLIC weft::io PRIVATE fmt::fmt)
weft_warnings(example_batch)
