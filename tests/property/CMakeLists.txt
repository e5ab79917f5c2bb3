add_library(random_programs OBJECT actions.c fibers.c graph.c program.c weak_actions.c)
target_link_libraries(random_programs PUBLIC ${TESTED_LIBRARY} Threads::Threads)
target_include_directories(random_programs PUBLIC ..)

mayfly_suite(property property.c)
target_link_libraries(test_property PRIVATE random_programs)

# tools/soak runs it for long.
if(NOT TESTS_ARE_PLAIN)
  add_executable(soak soak.c)
  target_link_libraries(soak PRIVATE random_programs)
endif()
