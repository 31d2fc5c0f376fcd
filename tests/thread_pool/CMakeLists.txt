weft_test(thread_pool_test)
