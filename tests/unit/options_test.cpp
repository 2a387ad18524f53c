#include "key/options.hpp"

#include "key/reason.hpp"
#include "scratch.hpp"
#include "util/text.hpp"

using namespace clcache;

namespace {

bool alike(std::string_view a, std::string_view b) {
    return parse_options(a).canonical == parse_options(b).canonical;
}

}  // namespace

TEST_CASE("spacing and -I folders do not count") {
    CHECK(alike("-DX=1 -UY -w", "  -D X=1   -U Y -w "));
    CHECK(alike("-I/tmp/a -DX", "-DX -I /tmp/b"));
    CHECK(alike(R"(-I "/tmp/a b")", R"(-I "/var/c d")"));
    CHECK(alike(R"(-D S="a b")", R"(-DS="a b")"));
}

TEST_CASE("what some driver tells apart counts") {
    CHECK_FALSE(alike("-DX -UX", "-UX -DX"));
    CHECK_FALSE(alike(R"(-DS="a b")", R"(-DS="a  b")"));
    CHECK_FALSE(alike("-Ia", R"(-I"a")"));
    CHECK_FALSE(alike(R"(-I "a")", R"(-I"a")"));
    CHECK_FALSE(alike(R"(-D "X")", R"(-D"X")"));
    CHECK_FALSE(alike(R"(-I "a -DX")", R"(-I "a -DY")"));
    CHECK_FALSE(alike("-DX='a -Ib c'", "-DX='a -Id c'"));
    CHECK_FALSE(alike("-DX -w", "-DX\t-w"));
    CHECK_FALSE(alike("-D", ""));
}

TEST_CASE("a folder is found under each way of quoting") {
    for (const char* text : {R"(-I"a b")", R"(-I "a b")", R"("-Ia b")", "-I 'a b'", R"(-Ia\ b)"}) {
        CHECK(has(parse_options(text).include_folders, "a b"));
    }
    CHECK(has(parse_options(R"(-I"a")").include_folders, R"("a")"));
    CHECK(has(parse_options(R"(-Ia\b)").include_folders, R"(a\b)"));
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
