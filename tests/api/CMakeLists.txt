mayfly_suite(census census.c)
mayfly_suite(stress stress.c)
