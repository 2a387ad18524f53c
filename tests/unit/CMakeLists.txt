find_package(doctest REQUIRED)

add_executable(unit_tests main.cpp background_test.cpp config_test.cpp driver_test.cpp key_test.cpp
  lease_test.cpp options_test.cpp remote_test.cpp scan_property_test.cpp sequence_test.cpp store_test.cpp
  threads_test.cpp os_test.cpp)
if(WIN32)
  target_sources(unit_tests PRIVATE windows_test.cpp)
endif()
target_link_libraries(unit_tests PRIVATE clcache_offline doctest::doctest)
add_test(NAME unit COMMAND unit_tests)
