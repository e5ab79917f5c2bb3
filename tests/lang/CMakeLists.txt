mayfly_suite(weak weak.c)
mayfly_suite(weak_maps weak_maps.c)
mayfly_suite(finalizers finalizers.c)
mayfly_suite(links links.c)
mayfly_suite(fibers fibers.c)
# These fibers outlive the threads that their fake frames would belong to.
set_tests_properties(fibers PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_stack_use_after_return=0)
mayfly_suite(values values.c)
mayfly_suite(foreign foreign.c)

# It links nothing of Mayfly's, so that the interposers are not called.
add_executable(loaded_late loaded_late.c)
target_link_libraries(loaded_late PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(loaded_late mayfly)
if(NOT CMAKE_C_FLAGS MATCHES -fsanitize)
  add_test(NAME loaded_late COMMAND loaded_late $<TARGET_FILE:mayfly>)
  set_tests_properties(loaded_late PROPERTIES TIMEOUT 120)
endif()

# Each example checks its own results, and fails if they are wrong.
foreach(name interpreter lock_free_map epoll_server)
  add_executable(example_${name} ${PROJECT_SOURCE_DIR}/docs/examples/${name}.c)
  target_link_libraries(example_${name} PRIVATE mayfly Threads::Threads)
  foreach(verify 0 1)
    add_test(NAME example_${name}_verify_${verify} COMMAND example_${name})
    set_tests_properties(
      example_${name}_verify_${verify}
      PROPERTIES ENVIRONMENT MAYFLY_VERIFY=${verify} TIMEOUT 300
                 FAIL_REGULAR_EXPRESSION "mayfly: ;${SIGNS_OF_FAILURE}")
  endforeach()
endforeach()
