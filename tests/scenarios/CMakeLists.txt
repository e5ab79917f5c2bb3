if(NOT TESTS_ARE_PLAIN)
  mayfly_suite(cgroups INTERNAL cgroups.c)
endif()

function(add_scenario name)
  add_test(NAME scenario/${name} COMMAND ${ARGN})
  set_tests_properties(scenario/${name} PROPERTIES TIMEOUT 120 SKIP_RETURN_CODE 77
                                                   ENVIRONMENT "${environment}")
endfunction()

if(CMAKE_CROSSCOMPILING)
  add_executable(scenarios_emulated main.c scenario.c exhaustion.c handlers.c signals.c)
  target_include_directories(scenarios_emulated PRIVATE ..)
  target_link_libraries(scenarios_emulated PRIVATE mayfly Threads::Threads)
  set(environment QEMU_PAGESIZE=65536)
  foreach(name grey_set_overflows released_memory_comes_back_zeroed own_signals_still_interrupt
               signals_that_wait_arrive_once longjmp_out_of_a_blocking_call)
    add_scenario(large_pages/${name} scenarios_emulated ${name})
  endforeach()
endif()
# An emulator or a sanitizer has threads, signals and memory of its own.
if(TESTS_ARE_SLOWED)
  return()
endif()

set(in_every_mode guest.c process.c roots.c signals.c threads.c)
# Debian builds these for glibc only.
if(TESTS_HAVE_GLIBC)
  enable_language(CXX)
  set(CMAKE_CXX_STANDARD 17)
  set(CMAKE_CXX_EXTENSIONS OFF)
  list(APPEND in_every_mode std_thread.cc)
endif()
if(NOT TESTS_ARE_PLAIN)
  pkg_check_modules(URCU_BP REQUIRED IMPORTED_TARGET liburcu-bp)
  list(APPEND in_every_mode rcu.c)
  set(libraries PkgConfig::URCU_BP)
endif()
# gcc comes with OpenMP, and clang does not.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT TESTS_ARE_PLAIN)
  find_package(OpenMP REQUIRED COMPONENTS C)
  list(APPEND in_every_mode openmp.c)
  list(APPEND libraries OpenMP::OpenMP_C)
endif()
set(when_linked_first blocking.c handlers.c idle_threads.c)
set(in_one_mode exhaustion.c large_roots.c memory.c sandbox.c misuse.c stale_words.c)

add_library(scenario_module MODULE module.c)
target_link_libraries(scenario_module PRIVATE Threads::Threads)
add_library(scenario_objects OBJECT scenario.c ${in_every_mode} ${when_linked_first} ${in_one_mode})
set_target_properties(scenario_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(scenario_objects PUBLIC .. ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(scenario_objects PRIVATE MODULE_PATH="$<TARGET_FILE:scenario_module>")
target_link_libraries(scenario_objects PUBLIC ${libraries} Threads::Threads)
add_dependencies(scenario_objects scenario_module)

# Adds a test for each scenario in the files. The arguments after them are the command.
function(add_scenarios mode files)
  foreach(file ${files})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(STRINGS ${file} lines REGEX "^SCENARIO")
    foreach(line ${lines})
      string(REGEX REPLACE "SCENARIO\\((.*)\\)" "\\1" name ${line})
      add_scenario(${mode}/${name} ${ARGN} ${name})
    endforeach()
  endforeach()
endfunction()

add_executable(scenarios_direct main.c)
target_link_libraries(scenarios_direct PRIVATE scenario_objects ${TESTED_LIBRARY})
add_scenarios(direct "${in_every_mode};${when_linked_first};${in_one_mode}" scenarios_direct)
if(NOT MAYFLY_TEST_STATIC)
  add_library(scenario_plugin SHARED)
  target_link_libraries(scenario_plugin PRIVATE scenario_objects mayfly)
  add_executable(scenarios_library main.c)
  target_include_directories(scenarios_library PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(scenarios_library PRIVATE scenario_plugin)
endif()
if(NOT TESTS_HAVE_GLIBC)
  add_scenarios(library "roots.c;threads.c" scenarios_library)
  add_executable(scenarios_fully_static main.c)
  target_link_libraries(scenarios_fully_static PRIVATE scenario_objects mayfly_fully_static)
  add_scenarios(fully_static "${in_every_mode};${when_linked_first}" scenarios_fully_static)
endif()
if(TESTS_ARE_PLAIN)
  return()
endif()

add_executable(scenarios_static main.c)
target_link_libraries(scenarios_static PRIVATE scenario_objects mayfly_static)

add_library(scenario_static_plugin MODULE)
target_link_libraries(scenario_static_plugin PRIVATE scenario_objects mayfly_static)
add_library(scenario_eager_plugin MODULE eager_plugin.c)
target_link_libraries(scenario_eager_plugin PRIVATE mayfly Threads::Threads)
add_executable(scenario_host host.c)
target_link_libraries(scenario_host PRIVATE Threads::Threads)

add_custom_target(scenarios DEPENDS scenarios_direct scenarios_static scenarios_library
                                    scenario_host scenario_static_plugin scenario_eager_plugin)

set(host scenario_host $<TARGET_FILE:scenario_plugin>)
add_scenarios(static "${in_every_mode};${when_linked_first}" scenarios_static)
add_scenarios(library "${in_every_mode}" scenarios_library)
add_scenarios(dlopen "${in_every_mode}" ${host})

add_scenario(preloaded/waits_run_their_time ${CMAKE_COMMAND} -E env LD_PRELOAD=$<TARGET_FILE:mayfly>
             $<TARGET_FILE:scenarios_library> waits_run_their_time)
add_scenario(dlopen/in_an_older_thread ${host} thread_locals_and_keys older)
add_scenario(dlopen/result_of_an_older_thread ${host} any result)
add_scenario(dlopen/in_the_child_of_a_thread ${host} thread_locals_and_keys forked)
add_scenario(dlopen/unloading ${host} unjoined_results unloading)
add_scenario(dlopen/unloading_the_archive scenario_host $<TARGET_FILE:scenario_static_plugin>
             unjoined_results unloading)

add_scenario(dlopen/start_in_a_constructor scenario_host $<TARGET_FILE:scenario_eager_plugin> any)

add_executable(scenario_refusing_host refusing_host.c)
target_include_directories(scenario_refusing_host PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(scenario_refusing_host PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(scenarios scenario_refusing_host)
add_scenario(dlopen/redirecting_is_refused scenario_refusing_host $<TARGET_FILE:mayfly>)

find_program(PYTHON python3 REQUIRED)
add_scenario(dlopen/in_python ${PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/host.py
             $<TARGET_FILE:scenario_plugin>)

add_executable(malloc_is_collected malloc_is_collected.c)
target_link_libraries(malloc_is_collected PRIVATE mayfly)
add_scenario(direct/malloc_is_collected sh -c "$<TARGET_FILE:malloc_is_collected> || true")
set_tests_properties(scenario/direct/malloc_is_collected PROPERTIES PASS_REGULAR_EXPRESSION
                                                                    "mayfly: .*malloc cannot be")

find_program(GDB gdb REQUIRED)
# A stop at a signal would leave the program without an exit code.
add_scenario(direct/under_gdb ${GDB} -nx -batch -ex run -ex "quit $_exitcode" --args
             $<TARGET_FILE:scenarios_direct> c11_and_detached_threads)

find_program(VALGRIND valgrind REQUIRED)
add_scenario(direct/under_valgrind ${VALGRIND} --fair-sched=yes --leak-check=full --error-exitcode=1
             $<TARGET_FILE:scenarios_direct> unset_words_are_scanned)
