mayfly_suite(steps steps.c)
mayfly_suite(verifier verifier.c)
mayfly_suite(foreign_writes foreign_writes.c)
