# Builds the kernels while the program is installed, for whatever devices that machine has, so
# that even the first start of any user is a hit.
cmake_minimum_required(VERSION 4.4)
project(greeter C)
find_package(clcache REQUIRED)

set(data ${CMAKE_INSTALL_PREFIX}/share/greeter)
add_executable(greeter greeter.c)
target_compile_definitions(greeter PRIVATE DATA="${data}")
target_link_libraries(greeter PRIVATE clcache::static)

install(TARGETS greeter)
install(FILES greet.cl DESTINATION ${data})
# If this fails, as on a machine with no device, the program builds its kernels as usual.
install(CODE "execute_process(COMMAND [[$<TARGET_FILE:clcache::cli>]]
  warm \"\$ENV{DESTDIR}${data}/greet.cl\" --into \"\$ENV{DESTDIR}${data}/prebuilt\")")
