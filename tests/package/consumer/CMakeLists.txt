# A user's project, which fetches Mayfly from MAYFLY_URL or else finds it installed.
cmake_minimum_required(VERSION 3.21)
project(Consumer C)
include(CTest)

if(MAYFLY_URL)
  include(FetchContent)
  FetchContent_Declare(Mayfly GIT_REPOSITORY ${MAYFLY_URL} GIT_TAG main)
  FetchContent_MakeAvailable(Mayfly)
else()
  find_package(Mayfly ${MAYFLY_VERSION} REQUIRED COMPONENTS static)
endif()

add_executable(with_shared program.c)
target_link_libraries(with_shared PRIVATE Mayfly::mayfly)
add_executable(with_static program.c)
target_link_libraries(with_static PRIVATE Mayfly::static)
add_executable(fully_static program.c)
target_link_libraries(fully_static PRIVATE Mayfly::fully_static)
