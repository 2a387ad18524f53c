# docs/architecture.md has the folders, in their order.

# All that may be loaded into an application.
add_library(clcache_core STATIC
  util/digest.cpp util/text.cpp
  os/channel.cpp os/file.cpp os/helper.cpp os/installation.cpp os/memory.cpp os/module.cpp os/process.cpp
  os/resources.cpp os/threads.cpp os/users.cpp
  config/remote.cpp config/settings.cpp config/values.cpp
  cl/api.cpp
  driver/amd.cpp driver/device.cpp driver/intel_gpu.cpp driver/nvidia.cpp driver/pocl.cpp driver/pocl_kernel.cpp
  driver/rusticl.cpp driver/traits.cpp
  key/key.cpp key/lexer.cpp key/macros.cpp key/options.cpp key/position_use.cpp key/scan.cpp
  key/scan_record.cpp key/source.cpp
  store/compress.cpp store/crash_guard.cpp store/entry.cpp store/folder.cpp store/frame.cpp store/journal.cpp
  store/lease.cpp store/recipe.cpp store/sequence.cpp store/store.cpp store/trim.cpp store/unstored.cpp
  store/write_behind.cpp
  compile/answers.cpp compile/replay.cpp
  remote/catalogue.cpp remote/client.cpp remote/lease.cpp remote/prefetcher.cpp remote/remote.cpp
  background/build_ahead.cpp background/jobs.cpp background/runner.cpp background/scheduler.cpp background/shapes.cpp
  background/uploads.cpp
  engine/binaries.cpp engine/scan_memory.cpp engine/sequence_recorder.cpp
  engine/build.cpp engine/cache.cpp engine/controls.cpp engine/event.cpp engine/extensions.cpp engine/kernels.cpp
  engine/leases.cpp engine/lifetime.cpp engine/link.cpp engine/load.cpp engine/lookup.cpp engine/notify.cpp
  engine/other_layers.cpp engine/program.cpp engine/queries.cpp engine/repeat.cpp engine/save.cpp)
target_include_directories(clcache_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(clcache_core SYSTEM PUBLIC ${OpenCL_INCLUDE_DIRS} ${CLCACHE_TOML_INCLUDE}
  PRIVATE ${CLCACHE_XXHASH_INCLUDE} ${OPENSSL_INCLUDE_DIR} ${CLCACHE_ZSTD_INCLUDE})
target_compile_definitions(clcache_core PUBLIC
  CL_TARGET_OPENCL_VERSION=300 CL_USE_DEPRECATED_OPENCL_1_1_APIS CL_USE_DEPRECATED_OPENCL_1_2_APIS
  CL_USE_DEPRECATED_OPENCL_2_2_APIS TOML_ENABLE_FORMATTERS=0
  CLCACHE_LIB_TO_BIN="${clcache_lib_to_bin}" CLCACHE_BIN_TO_LIB="${clcache_bin_to_lib}")
set_property(SOURCE key/scan_record.cpp PROPERTY COMPILE_DEFINITIONS CLCACHE_VERSION="${PROJECT_VERSION}")
target_compile_options(clcache_core PUBLIC ${clcache_sanitize})
target_link_options(clcache_core PUBLIC ${clcache_sanitize} ${clcache_own_runtime})
target_link_libraries(clcache_core PUBLIC fmt::fmt-header-only ${CLCACHE_CRYPTO_LIBRARY}
  ${CLCACHE_ZSTD_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})

# What only the command line needs.
add_library(clcache_offline STATIC
  os/child.cpp cl/loader.cpp store/bundle.cpp index/index.cpp
  background/ahead_plan.cpp background/devices.cpp background/improve.cpp background/stage.cpp background/uploader.cpp background/worker.cpp)
target_link_libraries(clcache_offline PUBLIC clcache_attach SQLite::SQLite3)
target_compile_definitions(clcache_offline PRIVATE CLCACHE_OPENS_LOADER)

# The only program that loads network libraries. libcurl brings the shared libcrypto anyway.
add_executable(clcache_courier courier/aws_profile.cpp courier/curl.cpp courier/folder.cpp courier/http.cpp
  courier/main.cpp courier/operation.cpp courier/redis.cpp courier/redis_connection.cpp courier/s3.cpp
  courier/signed_blob.cpp courier/url.cpp courier/web.cpp os/shell.cpp)
target_link_libraries(clcache_courier PRIVATE clcache_core OpenSSL::Crypto CURL::libcurl PkgConfig::clcache_hiredis
  nlohmann_json::nlohmann_json)
set_target_properties(clcache_courier PROPERTIES OUTPUT_NAME clcache-courier
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/clcache)

function(clcache_exports target map)
  set(map ${CMAKE_CURRENT_SOURCE_DIR}/${map})
  # Never unloaded: drivers hold our callbacks, and applications our handles.
  target_link_options(${target} PRIVATE LINKER:--version-script=${map} LINKER:-z,nodelete)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${map})
endfunction()

add_library(clcache_api OBJECT library/background.cpp library/library.cpp cl/loader.cpp)
target_link_libraries(clcache_api PRIVATE clcache_core)
include(${PROJECT_SOURCE_DIR}/cmake/StaticLibrary.cmake)

add_library(clcache SHARED $<TARGET_OBJECTS:clcache_api>)
add_library(clcache::clcache ALIAS clcache)
target_include_directories(clcache PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(clcache PRIVATE clcache_core PUBLIC OpenCL::OpenCL)
set_target_properties(clcache PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
clcache_exports(clcache library/library.map)

add_library(clcache_layer MODULE layer/layer.cpp layer/timing.cpp)
target_link_libraries(clcache_layer PRIVATE clcache_core)
clcache_exports(clcache_layer layer/layer.map)

add_subdirectory(attach)
