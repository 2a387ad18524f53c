# main.cpp holds the grammar, commands/ a file for each command, and support/ what they share.
add_executable(clcache_cli main.cpp
  commands/carry.cpp commands/complete.cpp commands/config.cpp commands/doctor.cpp commands/env.cpp
  commands/explain.cpp  commands/list.cpp commands/manual.cpp commands/background.cpp commands/run.cpp commands/share.cpp
  commands/show.cpp commands/stats.cpp commands/verify.cpp commands/warm.cpp
  support/builder.cpp support/compare.cpp support/devices.cpp support/output.cpp
  support/recorded.cpp support/report.cpp support/select.cpp support/ahead.cpp support/build_specs.cpp
  support/help.cpp support/listing.cpp support/settings_file.cpp support/typed_words.cpp
  support/layout.cpp support/variables.cpp support/variants.cpp)
if(WIN32)
  target_sources(clcache_cli PRIVATE commands/register.cpp)
endif()
add_executable(clcache::cli ALIAS clcache_cli)
set_target_properties(clcache_cli PROPERTIES OUTPUT_NAME clcache EXPORT_NAME cli PDB_NAME clcache_cli)
target_include_directories(clcache_cli PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(clcache_cli PRIVATE CLCACHE_VERSION="${PROJECT_VERSION}")
target_link_libraries(clcache_cli PRIVATE clcache_offline CLI11::CLI11 nlohmann_json::nlohmann_json)
add_dependencies(clcache_cli clcache_layer clcache_attach_libraries clcache_courier)
if(NOT PROJECT_IS_TOP_LEVEL)
  add_dependencies(clcache clcache_cli) # the library's worker, for a project that builds only what it links
endif()

if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(TARGET clcache_cli POST_BUILD BYPRODUCTS clcache.1 COMMAND clcache_cli manual > clcache.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/clcache.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
