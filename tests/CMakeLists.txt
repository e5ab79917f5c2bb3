pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

# A Criterion suite. Each of its tests runs in a process of its own, with a fresh heap. An INTERNAL
# suite may include the runtime's headers and call what it does not export.
function(mayfly_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 suite INTERNAL "" "")
  add_executable(test_${name} ${suite_UNPARSED_ARGUMENTS})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(test_${name} PRIVATE PkgConfig::CRITERION Threads::Threads
                                             $<IF:$<BOOL:${suite_INTERNAL}>,mayfly_objects,mayfly>)
  if(suite_INTERNAL)
    target_sources(test_${name} PRIVATE $<TARGET_OBJECTS:mayfly_objects>)
  endif()
  add_test(NAME ${name} COMMAND test_${name} -j1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

find_package(Threads REQUIRED)
file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${folders})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
