# SPDX-License-Identifier: GPL-2.0
#
# A CMake project that uses the installed library, or fetches it from REPOSITORY.
cmake_minimum_required(VERSION 3.19)
project(consumer C)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(khprof GIT_REPOSITORY ${REPOSITORY} GIT_TAG main SOURCE_SUBDIR lib)
  FetchContent_MakeAvailable(khprof)
else()
  find_package(khprof ${WANTED} REQUIRED)
endif()

add_executable(shared consumer.c)
target_link_libraries(shared PRIVATE khprof::khprof)

add_executable(static consumer.c)
target_link_libraries(static PRIVATE khprof::khprof_static)
