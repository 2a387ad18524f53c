# docs/architecture.md has the folders, in their order.

if(WIN32)
  set(system windows)
  set(os_sources os/windows/crypto.cpp os/windows/file_handle.cpp os/windows/folder.cpp os/windows/win32.cpp)
  set(attach_sources attach/windows/attach.cpp)
  set(courier_sources os/windows/socket.cpp)
else()
  set(system linux)
  set(os_sources os/linux/sha256.cpp)
  set(attach_sources attach/linux/environment.cpp attach/linux/loader.cpp)
  set(courier_sources os/linux/hmac.cpp)
endif()
foreach(name channel file helper installation memory module process resources threads users)
  list(APPEND os_sources os/${system}/${name}.cpp)
endforeach()

# All that may be loaded into an application.
add_library(clcache_core STATIC
  util/digest.cpp util/text.cpp
  os/channel.cpp os/cpu.cpp os/file.cpp os/helper.cpp os/installation.cpp os/memory.cpp os/process.cpp os/threads.cpp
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
  engine/other_layers.cpp engine/program.cpp engine/queries.cpp engine/repeat.cpp engine/save.cpp
  ${os_sources}) # last, so that in a unity build no other file sees the system's macros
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
target_link_libraries(clcache_core PUBLIC ${CLCACHE_CRYPTO_LIBRARY}
  ${CLCACHE_ZSTD_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS} $<$<PLATFORM_ID:Windows>:bcrypt>)

# What only the command line needs.
add_library(clcache_offline STATIC
  cl/loader.cpp store/bundle.cpp index/index.cpp
  background/ahead_plan.cpp background/devices.cpp background/improve.cpp background/stage.cpp
  background/uploader.cpp background/worker.cpp os/${system}/child.cpp)
target_link_libraries(clcache_offline PUBLIC clcache_attach SQLite3::SQLite3)
target_compile_definitions(clcache_offline PRIVATE CLCACHE_OPENS_LOADER)

# The only program that loads network libraries. libcurl brings the shared libcrypto anyway.
add_executable(clcache_courier courier/aws_profile.cpp courier/curl.cpp courier/folder.cpp courier/http.cpp
  courier/main.cpp courier/operation.cpp courier/redis.cpp courier/redis_connection.cpp courier/s3.cpp
  courier/signed_blob.cpp courier/url.cpp courier/web.cpp os/shell.cpp ${courier_sources})
target_link_libraries(clcache_courier PRIVATE clcache_core CURL::libcurl ${clcache_courier_libraries}
  nlohmann_json::nlohmann_json)
set_target_properties(clcache_courier PROPERTIES OUTPUT_NAME clcache-courier)
if(NOT WIN32)
  set_target_properties(clcache_courier PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/clcache)
endif()

function(clcache_exports target map)
  set(map ${CMAKE_CURRENT_SOURCE_DIR}/${map})
  # Never unloaded: drivers hold our callbacks, and applications our handles.
  target_link_options(${target} PRIVATE LINKER:--version-script=${map} LINKER:-z,nodelete)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${map})
endfunction()

add_library(clcache_api OBJECT library/background.cpp library/library.cpp cl/loader.cpp)
target_link_libraries(clcache_api PRIVATE clcache_core)

add_library(clcache SHARED $<TARGET_OBJECTS:clcache_api>)
add_library(clcache::clcache ALIAS clcache)
target_include_directories(clcache PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(clcache PRIVATE clcache_core PUBLIC OpenCL::OpenCL)
set_target_properties(clcache PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

add_library(clcache_layer MODULE layer/layer.cpp layer/timing.cpp)
target_link_libraries(clcache_layer PRIVATE clcache_core)

add_library(clcache_attach STATIC attach/environment.cpp ${attach_sources})
target_link_libraries(clcache_attach PUBLIC clcache_core)
add_custom_target(clcache_attach_libraries)

if(WIN32)
  target_sources(clcache_layer PRIVATE layer/layer.def)
  set_target_properties(clcache clcache_layer PROPERTIES PREFIX "")
  include(${PROJECT_SOURCE_DIR}/cmake/ImportLibrary.cmake)
else()
  clcache_exports(clcache library/library.map)
  clcache_exports(clcache_layer layer/layer.map)
  include(${PROJECT_SOURCE_DIR}/cmake/StaticLibrary.cmake)
  add_subdirectory(attach/linux)
endif()
