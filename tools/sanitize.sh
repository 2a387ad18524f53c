#!/usr/bin/env bash
# The long checks, run by hand after tools/test.sh:
#   tools/sanitize.sh address|thread     the tests that use the library, under that sanitizer
#   tools/sanitize.sh fuzz [SECONDS]     each fuzz target, under ASan and UBSan
set -euo pipefail
cd "$(dirname "$0")/.."

kind=${1:?address, thread or fuzz}
build=$PWD/build-$kind

if [ "$kind" = fuzz ]; then
    tools/setup.sh fuzz
    CC=clang-22 CXX=clang++-22 CXXFLAGS=--gcc-install-dir=$(dirname "$(g++ -print-libgcc-file-name)") \
        cmake -S . -B "$build" -G Ninja -DCLCACHE_SANITIZE=address,undefined,fuzzer-no-link
    cmake --build "$build" --target fuzz
    words=$PWD/tests/fuzz/words.dict
    for target in scan options entry; do
        mkdir -p "$build/corpus/$target" "$build/empty"
        (cd "$build/empty" && FUZZ_TARGET=$target ../tests/fuzz "../corpus/$target" -dict="$words" \
            -max_total_time="${2:-120}" -timeout=10 -verbosity=0 -print_final_stats=1)
    done
    exit
fi

sanitizers=$kind
[ "$kind" != address ] || sanitizers=address,undefined
cmake -S . -B "$build" -G Ninja -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-O1 -DCLCACHE_SANITIZE="$sanitizers"
cmake --build "$build" --target clcache_cli clcache_courier unit_tests spy_layer controls bench_fill \
    {runner,transcript}{,_dropin,_one_call}
CLCACHE_PROPERTY_CASES=100 "$build/tests/unit_tests"

# The drivers are not instrumented: they leak, and their own locking is invisible. Tests that
# preload a library, audit a program, or look at the binaries themselves cannot run this way.
export ASAN_OPTIONS=detect_leaks=0:handle_segv=0:new_delete_type_mismatch=0
export TSAN_OPTIONS=ignore_noninstrumented_modules=1:halt_on_error=1:handle_segv=0:die_after_fork=0
skipped='intel or amd or pocl6 or pocl7 or rusticl or nvidia or wine or network or file_system or file_operation or host_with'
skipped+=' or evicting_stops or size_limit or underscore or (frozen and True)'
CLCACHE_BUILD=$build /usr/bin/python3 -m pytest --full -n 2 -k "not ($skipped)" \
    tests/e2e/test_{invisible,crowds,faults,limit,controls,remote_crowds,remote_lists}.py
