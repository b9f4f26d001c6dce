# SPDX-License-Identifier: GPL-2.0
#
# A CMake project that uses the installed library, for install_test.sh.
cmake_minimum_required(VERSION 3.19)
project(consumer C)

find_package(khprof ${WANTED} REQUIRED)

add_executable(shared consumer.c)
target_link_libraries(shared PRIVATE khprof::khprof)

add_executable(static consumer.c)
target_link_libraries(static PRIVATE khprof::khprof_static)
