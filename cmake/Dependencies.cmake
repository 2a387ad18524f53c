find_package(Threads REQUIRED)
find_package(OpenCL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(CURL 7.75 REQUIRED) # the first with CURLOPT_AWS_SIGV4
find_package(PkgConfig REQUIRED)
pkg_check_modules(clcache_hiredis REQUIRED IMPORTED_TARGET hiredis)
# These two are used through their headers alone: toml++'s library would load the system's libstdc++.
find_path(CLCACHE_TOML_INCLUDE toml++/toml.h REQUIRED)
find_path(CLCACHE_XXHASH_INCLUDE xxhash.h REQUIRED)

# What goes into an application is linked statically and hidden. A shared libcrypto or libzstd of
# ours would take the place of the newer one that the application or a driver loads later.
find_path(CLCACHE_ZSTD_INCLUDE zstd.h REQUIRED)
find_library(CLCACHE_CRYPTO_LIBRARY libcrypto.a REQUIRED)
find_library(CLCACHE_ZSTD_LIBRARY libzstd.a REQUIRED)
