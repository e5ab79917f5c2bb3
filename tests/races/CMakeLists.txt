# The runtime once more, with its pause points.
get_target_property(sources mayfly_objects SOURCES)
add_library(pausing_objects OBJECT ${sources})
set_target_properties(pausing_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET
                                                                              hidden)
target_link_libraries(pausing_objects PUBLIC mayfly_objects)
target_compile_definitions(pausing_objects PUBLIC MAYFLY_PAUSE_POINTS)
target_compile_options(pausing_objects PRIVATE $<TARGET_PROPERTY:mayfly_objects,COMPILE_OPTIONS>)
get_target_property(sources mayfly_objects MAYFLY_UNSANITIZED)
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
# The same sources would be linted twice.
set_target_properties(pausing_objects PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

mayfly_suite(rules actor.c plain.c rules.c watching.c)
set_target_properties(test_rules PROPERTIES LINK_LIBRARIES "criterion_host;pausing_objects")
target_link_libraries(test_rules PRIVATE $<TARGET_NAME_IF_EXISTS:sanitizer_options>)
