mayfly_suite(pacer INTERNAL simulation.c)
