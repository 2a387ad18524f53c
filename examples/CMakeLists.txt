set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_link_options(${clcache_sanitize})

add_executable(one_call one_call.c)
set_target_properties(one_call PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(one_call PRIVATE clcache::clcache)

if(WIN32)
  return() # the others need opencl.hpp or Fortran
endif()

add_executable(dropin dropin.cpp)
target_compile_options(dropin PRIVATE "SHELL:-include clcache/dropin.h")
target_link_libraries(dropin PRIVATE clcache::clcache)

add_executable(load_balancer load_balancer.cpp)
target_link_libraries(load_balancer PRIVATE clcache::clcache)

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  add_executable(one_call_fortran one_call.f90)
  target_link_libraries(one_call_fortran PRIVATE clcache::clcache)
endif()

# A project of its own, which the tests build against an installed clcache. Here it is only checked.
add_library(greeter OBJECT warm_at_install/greeter.c)
target_compile_definitions(greeter PRIVATE DATA="")
target_link_libraries(greeter PRIVATE clcache::clcache)
