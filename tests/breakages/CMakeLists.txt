# Running the breakages is tools/breakages' job. This only keeps their list in step with the code.
add_test(NAME breakages_apply COMMAND ${PROJECT_SOURCE_DIR}/tools/breakages --check)
