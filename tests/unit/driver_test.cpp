#include "driver/device.hpp"
#include "os/module.hpp"
#include "scratch.hpp"

using namespace clcache;

TEST_CASE("NVIDIA's kernel names come from the PTX") {
    const std::string ptx =
        "// .entry comment(\n.entry first(\n\t.param .u64 a\n)\n.func helper(\n"
        ".visible .entry second()\n.entry third\n{\n}\n";
    CHECK(driver::nvidia_behaviour().kernel_names_in(ptx) ==
          std::vector<std::string>{"first", "second", "third"});
}

TEST_CASE("rusticl's objects are cached up to Mesa 25.0") {
    const auto loses = [](std::string_view version) {
        return !driver::rusticl_behaviour().binary_loses({.separate = true}, version).empty();
    };
    CHECK_FALSE(loses("22.3.6"));
    CHECK_FALSE(loses("25.0.7-2"));
    CHECK(loses("25.1.0"));
    CHECK(loses("26.0"));
    CHECK(loses(""));
    CHECK(driver::rusticl_behaviour().binary_loses({}, "26.0").empty());
}

TEST_CASE("a stored description tells Intel's two drivers apart") {
    CHECK(driver::traits_of({.platform = "Intel(R) OpenCL"}).own_cache_off.empty());
    CHECK_FALSE(driver::traits_of({.platform = "Intel(R) OpenCL Graphics"}).own_cache_off.empty());
}

TEST_CASE("a library is found where the dynamic linker finds it") {
    const std::string name(os::by_system("libsqlite3.so.0", "version.dll"));
    const std::string symbol(os::by_system("sqlite3_open", "GetFileVersionInfoW"));
    const fs::path loaded = os::module_path(os::load_symbol(name, symbol.c_str()));
    CHECK(os::status(os::find_library(name, os::modules())).value().id ==
          os::status(loaded).value().id);
    CHECK(os::find_library("libabsent.so.1").empty());
}

TEST_CASE("IR is told from native code") {
    using namespace std::string_literals;
    CHECK(driver::ir_format("BC\xc0\xde....") == "llvm");
    CHECK(driver::ir_format("\x03\x02\x23\x07....") == "spirv");
    CHECK(driver::ir_format("//\n// A comment\n.version 8.0\n.target sm_90\n") == "ptx");
    CHECK(driver::ir_format("\r\n.version 8.0\r\n.target sm_90\r\n") == "ptx");
    for (const std::string& start :
         {"\177ELF"s, "__CLANG_OFFLOAD_BUNDLE__"s, "!<arch>\n"s, "poclbin\0"s})
        CHECK(driver::ir_format(start + "amdhsa.version amdhsa.target").empty());
    CHECK(driver::ir_format("").empty());
}
