
#include <algorithm>

#include "key/options.hpp"

#include "key/reason.hpp"
#include "scratch.hpp"
#include "util/text.hpp"

using namespace clcache;

namespace {

bool same_key(std::string_view a, std::string_view b) {
    return parse_options(a).canonical == parse_options(b).canonical;
}

}  // namespace

TEST_CASE("spacing and -I folders do not count") {
    CHECK(same_key("-DX=1 -UY -w", "  -D X=1   -U Y -w "));
    CHECK(same_key("-I/tmp/a -DX", "-DX -I /tmp/b"));
    CHECK(same_key(R"(-I "/tmp/a b")", R"(-I "/var/c d")"));
    CHECK(same_key(R"(-D S="a b")", R"(-DS="a b")"));
}

TEST_CASE("what some driver tells apart counts") {
    CHECK_FALSE(same_key("-DX -UX", "-UX -DX"));
    CHECK_FALSE(same_key(R"(-DS="a b")", R"(-DS="a  b")"));
    CHECK_FALSE(same_key("-Ia", R"(-I"a")"));
    CHECK_FALSE(same_key(R"(-I "a")", R"(-I"a")"));
    CHECK_FALSE(same_key(R"(-D "X")", R"(-D"X")"));
    CHECK_FALSE(same_key(R"(-I "a -DX")", R"(-I "a -DY")"));
    CHECK_FALSE(same_key("-DX='a -Ib c'", "-DX='a -Id c'"));
    CHECK_FALSE(same_key("-DX -w", "-DX\t-w"));
    CHECK_FALSE(same_key("-D", ""));
}

TEST_CASE("a folder is found under each way of quoting") {
    for (const char* text : {R"(-I"a b")", R"(-I "a b")", R"("-Ia b")", "-I 'a b'", R"(-Ia\ b)"}) {
        CHECK(std::ranges::contains(parse_options(text).include_folders, "a b"));
    }
    CHECK(std::ranges::contains(parse_options(R"(-I"a")").include_folders, R"("a")"));
    CHECK(std::ranges::contains(parse_options(R"(-Ia\b)").include_folders, R"(a\b)"));
}

TEST_CASE("options that may touch files are not keyed") {
    for (const char* text : {"@more", "-isystem x", "-imacros m.h", "-Xclang -load", "-save-temps",
                             "-Wp,-Ix", "-fplugin=x.so", "-s kernel.cl", "-I-", "-I=x", "stray"}) {
        CHECK_THROWS_AS(parse_options(text), Uncacheable);
    }
}

TEST_CASE("absolute folders move, in their quotes") {
    CHECK(move_include_folders(R"(-I/a -I "/b c" -Id -DP=/e)", "/r") ==
          R"(-I/r/a -I "/r/b c" -Id -DP=/e)");
}

TEST_CASE("an option for the front end counts as that option") {
    CHECK(std::ranges::contains(parse_options("-Wf,-I/a").include_folders, "/a"));
    CHECK(std::ranges::contains(parse_options("-Wf,-DX=1").definitions, "X 1"));
    CHECK(parse_options("-Wf,-g").debug_info);
    CHECK_FALSE(same_key("-Wf,-DX", "-DX"));
    CHECK(move_include_folders("-Wf,-I/a", "/r") == "-Wf,-I/r/a");
    for (const char* text : {"-Wf,-I,/a", "-Wf,-I -Wf,/a", "-Wf,-isystem/a", "-Wf,@more", "-Wh,x",
                             "-Wb,-load=x.so", "-Wb,-amdgpu-x,-load=x.so", "-Wf,\"-DX -I/a\""}) {
        CAPTURE(text);
        CHECK_THROWS_AS(parse_options(text), Uncacheable);
    }
}

TEST_CASE("vendors' options") {
    CHECK(parse_options("-x clc++").cxx);
    CHECK(parse_options("-cmc -vc-codegen").cxx);
    CHECK_FALSE(parse_options("-x clc -m64 -igc_opts 'A=1, B=2'").cxx);
    CHECK_FALSE(same_key("-igc_opts 'A=1'", "-igc_opts 'A=2'"));
    for (const char* text : {"-x ir", "-x", "-igc_opts 'ShaderDumpEnable=1'", "-igc_opts A=/b"})
        CHECK_THROWS_AS(parse_options(text), Uncacheable);
}

TEST_CASE("the last language version decides whether work-groups must be uniform") {
    CHECK_FALSE(parse_options("").non_uniform_groups);
    CHECK_FALSE(parse_options("-cl-std=CL3.0 -cl-std=CL1.2").non_uniform_groups);
    CHECK_FALSE(parse_options("-cl-uniform-work-group-size -cl-std=CL2.0").non_uniform_groups);
    CHECK(parse_options("-cl-std=CL1.2 -cl-std=CL2.0").non_uniform_groups);
    CHECK(parse_options("-cl-std=CLC++").non_uniform_groups);
}
