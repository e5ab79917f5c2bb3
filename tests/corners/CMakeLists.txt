# AddressSanitizer goes round the interposer of sem_wait, and ThreadSanitizer's own thread outlives
# the main one.
if(CMAKE_C_FLAGS MATCHES -fsanitize)
  return()
endif()

mayfly_suite(corners INTERNAL handshakes.c platform.c process.c)

add_executable(main_ends_first main_ends_first.c)
target_link_libraries(main_ends_first PRIVATE mayfly Threads::Threads)
add_test(NAME main_ends_first COMMAND main_ends_first)
set_tests_properties(main_ends_first PROPERTIES TIMEOUT 60)
