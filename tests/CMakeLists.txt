find_package(Threads REQUIRED)
include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ limits.h TESTS_HAVE_GLIBC)

# With musl or -static there is no Criterion, and only the suites that need nothing else are built.
option(MAYFLY_TEST_STATIC "Link the tests with -static" OFF)
if(MAYFLY_TEST_STATIC OR NOT TESTS_HAVE_GLIBC)
  set(TESTS_ARE_PLAIN ON)
endif()
set(TESTED_LIBRARY $<IF:$<BOOL:${MAYFLY_TEST_STATIC}>,mayfly_fully_static,mayfly>)

# Set, for CMake and for C, where everything takes many times as long. See support/pace.h.
if(CMAKE_CROSSCOMPILING OR CMAKE_C_FLAGS MATCHES -fsanitize)
  set(TESTS_ARE_SLOWED ON)
  add_compile_definitions(TESTS_ARE_SLOWED)
endif()
if(CMAKE_C_FLAGS MATCHES -fsanitize)
  add_library(sanitizer_options OBJECT support/sanitizer_options.c)
  link_libraries(sanitizer_options)
endif()

if(TESTS_ARE_PLAIN)
  add_library(criterion_host OBJECT support/plain/runner.c)
  target_include_directories(criterion_host PUBLIC support/plain)
else()
  pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)
  add_library(criterion_host OBJECT support/criterion_host.c)
  target_link_libraries(criterion_host PUBLIC PkgConfig::CRITERION)
endif()
target_link_libraries(criterion_host PUBLIC Threads::Threads)
target_include_directories(criterion_host PUBLIC . ${PROJECT_SOURCE_DIR}/include)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
  target_compile_definitions(criterion_host PRIVATE EMULATOR="${emulator}")
endif()

# Criterion exits with 0 after a report, a crash once the test is over, or no tests at all.
set(SIGNS_OF_FAILURE "Sanitizer:" "runtime error:" "crashed during" "exited during" "Tested: 0 ")

# A Criterion suite. Each of its tests runs in a process of its own, with a fresh heap. An INTERNAL
# suite may include the runtime's headers and call what it does not export.
function(mayfly_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 suite INTERNAL "" "")
  add_executable(test_${name} ${suite_UNPARSED_ARGUMENTS})
  target_link_libraries(test_${name} PRIVATE criterion_host
                                             $<IF:$<BOOL:${suite_INTERNAL}>,mayfly_objects,${TESTED_LIBRARY}>)
  if(suite_INTERNAL)
    target_sources(test_${name} PRIVATE $<TARGET_OBJECTS:mayfly_objects>)
  endif()
  add_test(NAME ${name} COMMAND test_${name} -j1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 FAIL_REGULAR_EXPRESSION "${SIGNS_OF_FAILURE}")
endfunction()

# Each test is labelled with its folder's name, by which tools/test chooses.
file(GLOB lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
if(TESTS_ARE_PLAIN)
  list(FILTER lists INCLUDE REGEX "^(api|property|scenarios)/")
endif()
foreach(list ${lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
  set_property(DIRECTORY ${folder} PROPERTY LABELS ${folder})
endforeach()
