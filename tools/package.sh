#!/usr/bin/env bash
# Builds the release files into dist/. Usage: tools/package.sh linux | windows
#   linux    a .tar.gz and a wheel with the same files, for any x86-64 Linux from glibc 2.28 on
#   windows  a .zip for 64-bit Windows 10 and later, cross-built with MinGW-w64
set -euo pipefail
cd "$(dirname "$0")/.."

umask 022
version=$(sed -n -E 's/^project\(clcache VERSION ([^ ]+).*/\1/p' CMakeLists.txt)
name=clcache-$version-$*-x86_64

case $* in
linux)
    tools/setup.sh package
    [ -e .deps/glibc228/complete ] || { echo "package.sh: this needs micromamba, mamba or conda" >&2 && exit 1; }
    build=$PWD/build/package
    rm -rf "$build/stage" dist/clcache*linux*_x86_64.whl dist/clcache-*-linux-x86_64.tar.gz
    /usr/bin/python3 -m pip wheel --quiet --no-deps --wheel-dir dist . \
        --config-settings=build-dir="$build" \
        --config-settings=wheel.tags=py3-none-manylinux_2_28_x86_64 \
        --config-settings=cmake.define.CMAKE_TOOLCHAIN_FILE="$PWD/cmake/Glibc228.cmake" \
        --config-settings=cmake.define.CLCACHE_BUNDLE_FROM="$PWD/.deps/glibc228"
    cmake --install "$build" --strip --prefix "$build/stage/$name" >/dev/null
    tar --create --gzip --file "dist/$name.tar.gz" --owner=0 --group=0 --mode=go=u-w --directory "$build/stage" "$name"
    ;;
windows)
    tools/setup.sh windows
    build=$PWD/build/windows
    # The tests use the same folder, and what they have configured stays.
    [ -e "$build/build.ninja" ] || cmake -S . -B "$build" -G Ninja --toolchain cmake/MinGW.cmake -DBUILD_TESTING=OFF
    cmake --build "$build"
    rm -rf "$build/stage" dist/clcache-*-windows-x86_64.zip
    cmake --install "$build" --strip --prefix "$build/stage/$name" >/dev/null
    cp -r .deps/windows/licenses "$build/stage/$name/share/doc/clcache"
    mkdir -p dist
    archive=$PWD/dist/$name.zip
    (cd "$build/stage" && zip --quiet --recurse-paths "$archive" "$name")
    ;;
*) echo "Usage: tools/package.sh linux | windows" >&2 && exit 2 ;;
esac
ls dist/*
