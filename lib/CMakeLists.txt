# SPDX-License-Identifier: MIT
#
# For FetchContent and add_subdirectory(): the same targets as find_package(khprof) gives.
cmake_minimum_required(VERSION 3.18)

get_filename_component(top "${CMAKE_CURRENT_SOURCE_DIR}" DIRECTORY)

# Takes the words of a line in one of the project's own build files, so that each is said once.
function(khprof_setting result file start)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${top}/${file}")
  file(READ "${top}/${file}" text)
  string(REPLACE "\\\n" " " text "${text}")
  string(REGEX MATCH "\n${start}([^\n]*)" line "${text}")
  separate_arguments(words UNIX_COMMAND "${CMAKE_MATCH_1}")
  set(${result} "${words}" PARENT_SCOPE)
endfunction()

khprof_setting(version dkms.conf "PACKAGE_VERSION=")
khprof_setting(soname lib/build.mk "SONAME :=")
khprof_setting(folders lib/build.mk "LIB_FOLDERS :=")
khprof_setting(flags lib/build.mk "LIB_CFLAGS :=")
khprof_setting(link_flags lib/build.mk "LIB_LDFLAGS :=")
list(FILTER flags INCLUDE REGEX "^-")
string(REGEX MATCH "[0-9]+$" soversion "${soname}")

project(khprof VERSION ${version} LANGUAGES C)

list(TRANSFORM folders APPEND "/*.c" OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
set(headers "${top}/lib/include" "${top}/kmod/uapi")

add_library(khprof_objects OBJECT EXCLUDE_FROM_ALL ${sources})
set_target_properties(khprof_objects PROPERTIES
  C_STANDARD 11 C_EXTENSIONS ON POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET default
  UNITY_BUILD OFF)
target_include_directories(khprof_objects BEFORE PRIVATE ${headers} "${top}/lib")
target_compile_definitions(khprof_objects PRIVATE _GNU_SOURCE KHPROF_VERSION="${version}")
# Optimised in every configuration, since a span's cost would distort what it measures. The
# enclosing project's warnings and its KHPROF_DISABLE are meant for its own code.
target_compile_options(khprof_objects PRIVATE -O2 -pthread -w -UKHPROF_DISABLE ${flags})

add_library(khprof SHARED EXCLUDE_FROM_ALL $<TARGET_OBJECTS:khprof_objects>)
set_target_properties(khprof PROPERTIES SOVERSION ${soversion})
target_link_options(khprof PRIVATE -pthread ${link_flags}
  "LINKER:--version-script=${top}/lib/libkhprof.map")

add_library(khprof_static STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:khprof_objects>)
set_target_properties(khprof_static PROPERTIES OUTPUT_NAME khprof)
target_link_libraries(khprof_static INTERFACE -pthread)

foreach(library khprof khprof_static)
  target_include_directories(${library} SYSTEM INTERFACE ${headers})
  add_library(khprof::${library} ALIAS ${library})
endforeach()
