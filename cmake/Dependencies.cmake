find_package(Threads REQUIRED)
find_package(OpenCL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CURL 7.75 REQUIRED) # the first with CURLOPT_AWS_SIGV4
# These two are used through their headers alone: toml++'s library would load the system's libstdc++.
find_path(CLCACHE_TOML_INCLUDE toml++/toml.h REQUIRED)
find_path(CLCACHE_XXHASH_INCLUDE xxhash.h REQUIRED)

find_path(CLCACHE_ZSTD_INCLUDE zstd.h REQUIRED)

if(WIN32) # all libraries are static there, and the cryptography is that of Windows
  find_library(CLCACHE_ZSTD_LIBRARY NAMES zstd_static zstd REQUIRED)
  find_package(hiredis CONFIG REQUIRED)
  find_path(CLCACHE_HIREDIS_INCLUDE hiredis.h PATH_SUFFIXES hiredis REQUIRED)
  target_include_directories(hiredis::hiredis INTERFACE ${CLCACHE_HIREDIS_INCLUDE})
  set(clcache_courier_libraries hiredis::hiredis ws2_32)
  return()
endif()

find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(PkgConfig REQUIRED)
pkg_check_modules(clcache_hiredis REQUIRED IMPORTED_TARGET hiredis)
set(clcache_courier_libraries OpenSSL::Crypto PkgConfig::clcache_hiredis)
find_library(CLCACHE_ZSTD_SHARED zstd REQUIRED)

# What goes into an application is linked statically and hidden, if it can be. A shared libcrypto or
# libzstd of ours takes the place of a newer one that the application or a driver loads later.
find_library(CLCACHE_CRYPTO_ARCHIVE libcrypto.a)
find_library(CLCACHE_ZSTD_ARCHIVE libzstd.a)
set(CLCACHE_CRYPTO_SHARED ${OPENSSL_CRYPTO_LIBRARY})
set(clcache_archives "")
set(clcache_shared_libraries "")
foreach(name CRYPTO ZSTD)
  if(CLCACHE_${name}_ARCHIVE AND NOT CLCACHE_SHARED_DEPENDENCIES)
    set(CLCACHE_${name}_LIBRARY ${CLCACHE_${name}_ARCHIVE})
    list(APPEND clcache_archives ${CLCACHE_${name}_LIBRARY})
  else()
    set(CLCACHE_${name}_LIBRARY ${CLCACHE_${name}_SHARED})
    list(APPEND clcache_shared_libraries ${CLCACHE_${name}_LIBRARY})
  endif()
endforeach()
message(STATUS "clcache links ${CLCACHE_CRYPTO_LIBRARY} and ${CLCACHE_ZSTD_LIBRARY}")
