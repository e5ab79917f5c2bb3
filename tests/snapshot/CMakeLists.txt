if(NOT TARGET mayfly_command)
  return()
endif()

add_library(synthetic_snapshots STATIC synthetic.c
                                       ${PROJECT_SOURCE_DIR}/runtime/inspect/snapshot_encoder.c)
target_link_libraries(synthetic_snapshots PUBLIC mayfly_analysis)
add_executable(generate_snapshot generate.c)
target_link_libraries(generate_snapshot PRIVATE synthetic_snapshots)

mayfly_suite(snapshot_reader analysis_test.c reader_test.c exercise.c)
target_link_libraries(test_snapshot_reader PRIVATE synthetic_snapshots)

# Compiled so that it stays in step with the rest; fuzz.sh links it.
add_library(snapshot_fuzzer OBJECT fuzz.c)
target_link_libraries(snapshot_fuzzer PRIVATE mayfly_analysis)

if(NOT CMAKE_CROSSCOMPILING)
  add_test(NAME snapshot_commands
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/commands.sh $<TARGET_FILE:mayfly_command>
                   $<TARGET_FILE:generate_snapshot>)
  set_tests_properties(snapshot_commands PROPERTIES TIMEOUT 600)
endif()
