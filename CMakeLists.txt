cmake_minimum_required(VERSION 4.4)
project(clcache VERSION 0.2.0 DESCRIPTION "A program binary cache for OpenCL" LANGUAGES C CXX)

# The newest cross-compilers that conda-forge has, for Windows and for AArch64, are GCC 15.
if((CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16 AND NOT CMAKE_CROSSCOMPILING) OR
   (CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 22))
  message(FATAL_ERROR "clcache needs GCC 16 or Clang 22, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}")
endif()

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests, the examples and the benchmark" ON)
endif()
option(CLCACHE_WERROR "Treat warnings as errors" OFF)
option(CLCACHE_SHARED_DEPENDENCIES "Link the shared OpenSSL and zstd even if their static archives are there" OFF)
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
if(CLCACHE_BUNDLE_FROM)
  include(cmake/Bundle.cmake)
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT WIN32)
  include(cmake/Package.cmake)
endif()

if(BUILD_TESTING AND PROJECT_IS_TOP_LEVEL)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
  add_subdirectory(tools/bench)
endif()
