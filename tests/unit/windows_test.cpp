#include <doctest/doctest.h>

#include <random>

#include "config/remote.hpp"
#include "config/values.hpp"
#include "key/options.hpp"
#include "os/windows/win32.hpp"
// This needs windows.h first.
#include <shellapi.h>

using namespace clcache;

TEST_CASE("any words survive a command line, as Windows splits it and as clcache does") {
    std::minstd_rand random(1);
    const std::vector<std::string> pieces = {"a", " ", "\t", "\"", "\\", "&", "%", "ü", "大"};
    for (int round = 0; round < 2000; ++round) {
        std::vector<std::string> words(1 + random() % 4, "");
        for (std::string& word : words) {
            for (auto left = random() % 6; left > 0; --left)
                word += pieces[random() % pieces.size()];
        }
        words[0] = "program";
        const std::wstring line = os::command_line(words);
        int count = 0;
        wchar_t** split = CommandLineToArgvW(line.c_str(), &count);
        const os::LocalMemory memory(split);
        std::vector<std::string> theirs;
        std::transform(split, split + count, std::back_inserter(theirs), os::narrow);
        REQUIRE(theirs == words);
        REQUIRE(os::split_command_line(os::narrow(line)) == words);
    }
}

TEST_CASE("where an include folder lies does not count, but how it is written does") {
    const auto same = [](const char* a, const char* b) {
        return parse_options(a).canonical == parse_options(b).canonical;
    };
    CHECK(same(R"(-I C:\one\inc)", R"(-ID:\another)"));
    CHECK(same(R"(-I "C:\Program Files\a")", R"(-I "D:\My Kernels")"));
    CHECK(!same(R"(-I C:\one)", "-I C:/one"));
    CHECK(!same(R"(-I C:\one)", R"(-I C:\\one)"));
    CHECK(!same(R"(-I C:\one)", R"(-I "C:\one")"));
    CHECK(!same(R"(-I C:\one\ -DA)", R"(-I C:\two\ -DA)"));
    CHECK(move_include_folders(R"(-IC:\a -I "d:/b c" -I \\s\t -I e)", R"(T:\x)") ==
          R"(-IT:\x\a -I "T:\x/b c" -I T:\x\\s\t -I e)");
}

TEST_CASE("drives and servers in paths and addresses") {
    CHECK(os::folder_of(R"(C:\v.h)") == R"(C:\)");
    CHECK(os::folder_of(R"(\\server\share/a\v.h)") == R"(\\server\share/a)");
    CHECK(parse_path(R"(\\server\share\a\..\b)").string() == R"(\\server\share\b)");
    CHECK(!os::is_local(R"(\\server\share\b)"));
    CHECK(Address::parse("file:///D:/cache/").place == "D:/cache");
    CHECK(Address::parse(R"(file://D:\cache)").place == R"(D:\cache)");
    CHECK(Address::parse("file:////server/share").place == "//server/share");
    CHECK_THROWS_AS(Address::parse("file://cache"), BadInput);
}

TEST_CASE("the case of a variable's name and of a program's ending does not count") {
    CHECK(os::is_variable_in("IGC_* Path", "igc_x"));
    CHECK(os::environment("path").size() == 1);
    CHECK(os::application_name({R"(C:\Python\python.EXE)", R"(a\solve.py)"}) == "solve.py");
}
