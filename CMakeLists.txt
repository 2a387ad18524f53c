cmake_minimum_required(VERSION 3.22)
project(clcache VERSION 0.1.0 DESCRIPTION "A program binary cache for OpenCL" LANGUAGES C CXX)

option(BUILD_TESTING "Build the tests, the examples and the benchmark" ${PROJECT_IS_TOP_LEVEL})
option(CLCACHE_WERROR "Treat warnings as errors" OFF)
set(CLCACHE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Flags.cmake)

add_subdirectory(src)
add_subdirectory(tools/clcache)
include(cmake/Install.cmake)

if(BUILD_TESTING AND PROJECT_IS_TOP_LEVEL)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
  add_subdirectory(tools/bench)
endif()
