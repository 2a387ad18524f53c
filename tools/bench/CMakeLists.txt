set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(bench_fill fill.cpp)
target_link_libraries(bench_fill PRIVATE clcache_core)

add_executable(bench_start start.cpp)
target_compile_definitions(bench_start PRIVATE CL_TARGET_OPENCL_VERSION=300 CL_USE_DEPRECATED_OPENCL_1_2_APIS)
target_link_libraries(bench_start PRIVATE clcache::clcache ${clcache_sanitize})
target_link_options(bench_start PRIVATE ${clcache_own_runtime})
find_library(BOOST_FILESYSTEM libboost_filesystem.a)
if(BOOST_FILESYSTEM)
  target_compile_definitions(bench_start PRIVATE BOOST_COMPUTE_USE_OFFLINE_CACHE)
  target_link_libraries(bench_start PRIVATE ${BOOST_FILESYSTEM})
endif()
