mayfly_suite(shards INTERNAL shards.c)
target_link_options(test_shards PRIVATE LINKER:--wrap=sched_getcpu,--wrap=heap_lock)
