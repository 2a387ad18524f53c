add_executable(clcache_cli
  attach.cpp builder.cpp carry.cpp compare.cpp config.cpp devices.cpp doctor.cpp explain.cpp list.cpp
  main.cpp output.cpp pending.cpp report.cpp run.cpp select.cpp share.cpp show.cpp stats.cpp
  targets.cpp verify.cpp warm.cpp)
set_target_properties(clcache_cli PROPERTIES OUTPUT_NAME clcache)
target_compile_definitions(clcache_cli PRIVATE CLCACHE_VERSION="${PROJECT_VERSION}")
target_link_libraries(clcache_cli PRIVATE clcache_offline CLI11::CLI11 nlohmann_json::nlohmann_json)
add_dependencies(clcache_cli clcache_layer clcache_audit clcache_shim clcache_courier)
