set(suites allocating census layouts plain_stores roots shapes storing stress threads)
# These start the collector in a child, and qemu-user 7 cannot make a thread after such a fork.
if(NOT CMAKE_CROSSCOMPILING)
  list(APPEND suites misuse settings)
endif()
foreach(suite ${suites})
  mayfly_suite(api_${suite} ${suite}.c)
endforeach()
