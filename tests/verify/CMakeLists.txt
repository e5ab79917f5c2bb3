mayfly_suite(steps steps.c)
# These start the collector in a child, and qemu-user 7 cannot make a thread after such a fork.
if(NOT CMAKE_CROSSCOMPILING)
  mayfly_suite(verifier verifier.c)
  mayfly_suite(hidden_pointers hidden_pointers.c)
  mayfly_suite(marked marked.c)
  mayfly_suite(foreign_writes foreign_writes.c)
endif()
# Sanitizers have their own use for the signals.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT TESTS_ARE_SLOWED)
  mayfly_suite(watch watch.c)
endif()
