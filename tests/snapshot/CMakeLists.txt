# Runs SCRIPT.sh with the given targets' files as its arguments.
function(script_test name script)
  if(NOT CMAKE_CROSSCOMPILING)
    list(TRANSFORM ARGN REPLACE "(.+)" "$<TARGET_FILE:\\1>")
    add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh ${ARGN})
    set_tests_properties(${name} PROPERTIES TIMEOUT 600)
  endif()
endfunction()

add_executable(inspected_subject subject.c)
target_link_libraries(inspected_subject PRIVATE mayfly Threads::Threads)
script_test(trace traces inspected_subject)

# A measurement, to run by hand.
add_executable(snapshot_pause pause.c)
target_link_libraries(snapshot_pause PRIVATE mayfly Threads::Threads)

if(NOT TARGET mayfly_analysis)
  return()
endif()

add_library(synthetic_snapshots STATIC synthetic.c
                                       ${PROJECT_SOURCE_DIR}/runtime/inspect/snapshot_encoder.c)
target_link_libraries(synthetic_snapshots PUBLIC mayfly_analysis)
add_executable(generate_snapshot generate.c)
target_link_libraries(generate_snapshot PRIVATE synthetic_snapshots)

mayfly_suite(snapshot_reader analysis_test.c reader_test.c exercise.c)
target_link_libraries(test_snapshot_reader PRIVATE synthetic_snapshots)
script_test(snapshot_commands commands mayfly_command generate_snapshot)
script_test(snapshot_writer snapshots mayfly_command inspected_subject)

add_executable(profiled_subject profiled.c)
target_link_libraries(profiled_subject PRIVATE mayfly Threads::Threads)
target_compile_options(profiled_subject PRIVATE -g)
pkg_check_modules(BOEHM QUIET IMPORTED_TARGET bdw-gc>=8.2)
if(BOEHM_FOUND AND NOT TESTS_ARE_SLOWED)
  set(boehm_subject profiled_boehm)
  add_executable(profiled_boehm profiled_boehm.c)
  target_link_libraries(profiled_boehm PRIVATE PkgConfig::BOEHM)
endif()
script_test(profiles profiles mayfly_command profiled_subject ${boehm_subject})
script_test(requests requests mayfly_command profiled_subject)
# Without the extras, the runtime runs in a new thread before ThreadSanitizer has set that up, which
# an instrumented runtime cannot do.
if(CMAKE_C_FLAGS MATCHES -fsanitize=thread)
  set_tests_properties(profiles requests PROPERTIES ENVIRONMENT NEEDED_EXTRAS=1)
endif()

# Compiled so that it stays in step with the rest; fuzz.sh links it.
add_library(snapshot_fuzzer OBJECT fuzz.c)
target_link_libraries(snapshot_fuzzer PRIVATE mayfly_analysis)
