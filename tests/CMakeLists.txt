set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_compile_options(-O0) # nothing here is timed, and so it builds twice as fast
add_subdirectory(unit)

add_compile_definitions(CL_TARGET_OPENCL_VERSION=300 CL_USE_DEPRECATED_OPENCL_1_2_APIS)
add_link_options(${clcache_own_runtime})
include_directories(SYSTEM ${OpenCL_INCLUDE_DIRS})
link_libraries(Threads::Threads ${CMAKE_DL_LIBS}) # apart from the C library before glibc 2.34

add_library(spy_layer MODULE programs/spy_layer.cpp)
if(WIN32)
  target_sources(spy_layer PRIVATE ${PROJECT_SOURCE_DIR}/src/layer/layer.def)
  add_library(ordinary_user MODULE programs/ordinary_user.cpp)
  add_library(plugin MODULE programs/plugin.cpp)
  target_link_libraries(plugin PRIVATE clcache::clcache)
else()
  add_library(file_faults MODULE programs/file_faults.cpp)
  add_library(no_gpu MODULE programs/no_gpu.c)
  target_compile_definitions(no_gpu PRIVATE _GNU_SOURCE)

  add_link_options(${clcache_sanitize})
  add_executable(opener programs/opener.c)
  add_executable(loaders programs/loaders.c)
  target_compile_definitions(loaders PRIVATE _GNU_SOURCE)
endif()

add_executable(controls programs/controls.cpp)
target_compile_definitions(controls PRIVATE clCreateProgramWithSource=clcacheCreateProgramWithSource)
target_link_libraries(controls PRIVATE clcache::clcache)

# Each of these three times: plain, for the layer; with the one call; and through dropin.h.
foreach(name runner transcript)
  add_executable(${name} programs/${name}.cpp)
  target_link_libraries(${name} PRIVATE OpenCL::OpenCL)
  add_executable(${name}_dropin programs/${name}.cpp)
  target_compile_options(${name}_dropin PRIVATE "SHELL:-include clcache/dropin.h")
  target_link_libraries(${name}_dropin PRIVATE clcache::clcache)
  add_executable(${name}_one_call programs/${name}.cpp)
  target_compile_definitions(${name}_one_call PRIVATE clCreateProgramWithSource=clcacheCreateProgramWithSource
                                                      clCreateProgramWithIL=clcacheCreateProgramWithIL)
  target_link_libraries(${name}_one_call PRIVATE clcache::clcache)
endforeach()

find_library(CLBLAST_LIBRARY clblast)
if(CLBLAST_LIBRARY)
  add_executable(blas apps/blas.cpp)
  target_link_libraries(blas PRIVATE ${CLBLAST_LIBRARY} OpenCL::OpenCL)
endif()
find_path(VIENNACL_INCLUDE viennacl/vector.hpp)
if(VIENNACL_INCLUDE)
  add_executable(vienna apps/vienna.cpp)
  set_target_properties(vienna PROPERTIES CXX_STANDARD 14)
  target_compile_options(vienna PRIVATE -O0)
  target_link_libraries(vienna PRIVATE OpenCL::OpenCL)
endif()

# Every build compiles the fuzzer's code; tools/sanitize.sh links it with libFuzzer.
add_library(fuzz_targets OBJECT fuzz/fuzz.cpp)
target_link_libraries(fuzz_targets PUBLIC clcache_core)
if(CLCACHE_SANITIZE MATCHES fuzzer)
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE fuzz_targets -fsanitize=fuzzer)
endif()
