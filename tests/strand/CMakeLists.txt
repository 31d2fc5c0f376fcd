weft_test(strand_tests)
