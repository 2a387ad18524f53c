
#include <format>

#include "key/key.hpp"

#include "key/lexer.hpp"
#include "key/reason.hpp"
#include "scratch.hpp"

using namespace clcache;

namespace {

Inputs inputs_of(const std::string& source, const std::string& options = "") {
    const Request request{.code = std::make_shared<const std::string>(source), .options = options};
    return read_inputs(request, driver::traits_for("Oclgrind", /*cpu=*/true), os::environment());
}

bool alike(const std::string& a, const std::string& b, const std::string& options = "") {
    return inputs_of(a, options).digest() == inputs_of(b, options).digest();
}

Reason refusal(const std::string& source, const std::string& options = "") {
    try {
        inputs_of(source, options);
        return Reason::none;
    } catch (const Uncacheable& problem) {
        return problem.reason;
    }
}

}  // namespace

TEST_CASE("SHA-256 gives the standard's example") {
    CHECK(hex(sha256("abc")) == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST_CASE("the text of comments does not count, and lines do") {
    CHECK(alike("a /* 1 */ b // x\nc", "a /* 22 */ b // yy\nc"));
    CHECK(alike("/* 1\r\n */ a", "/* other\r\n text */ a"));
    CHECK(alike("#define A /* 1 */ 2", "#define A /* 22 */ 2"));
    CHECK_FALSE(alike("/* */ a", "/*\n*/ a"));
    CHECK_FALSE(alike("#define A 1 /*\n*/ + 2", "#define A 1  \n + 2"));
    CHECK_FALSE(alike("a \\\n b c", "a  b \\\nc"));
    CHECK_FALSE(alike("// x \\\n a\nb", "// x  a\nb"));
    CHECK_FALSE(alike("\"/* 1 */\"", "\"/* 2 */\""));
    CHECK_FALSE(alike("'\"' \"// 1\"", "'\"' \"// 2\""));
    CHECK_FALSE(alike("#warning /* 1 */", "#warning /* 2 */"));
    CHECK_FALSE(alike("/* a */", "/* /* */"));  // the second draws a warning
}

TEST_CASE("the lexer reads on past a NUL, which a header may hold") {
    using namespace std::string_literals;
    const Lexed lexed = lex("a\0/* \0\n*/b\\\n\0// \0 c\n#d\0"s, /*cxx=*/false);
    CHECK(lexed.code == "a\0 b\0 \n#d\0"s);
    CHECK(lexed.directives == std::vector<size_t>{8});
}

TEST_CASE("comments count where columns can be seen") {
    CHECK_FALSE(alike("/* 1 */ a", "/* 22 */ a", "-g"));
    CHECK_FALSE(alike("/* 1 */ __builtin_COLUMN()", "/* 22 */ __builtin_COLUMN()"));
    CHECK_FALSE(alike("/* 1 */ C", "/* 22 */ C", "-DC=__builtin_COLUMN()"));
}

TEST_CASE("the device, the driver, the step and a link's inputs count") {
    const Inputs inputs = inputs_of("a");
    const Key plain = make_key(inputs, {}, {});
    CHECK(make_key(inputs, {.hardware = {1}}, {}) != plain);
    CHECK(make_key(inputs, {.driver = {1}}, {}) != plain);
    CHECK(make_key(inputs, {.library = "/elsewhere"}, {}) == plain);
    CHECK(make_key(inputs, {}, std::array{Key{1}, Key{2}}) !=
          make_key(inputs, {}, std::array{Key{2}, Key{1}}));
    const Request compile{.step = Step::compile, .code = std::make_shared<const std::string>("a")};
    CHECK(read_inputs(compile, driver::traits_for("Oclgrind", /*cpu=*/true), os::environment())
              .digest() != inputs.digest());
}

TEST_CASE("time macros, written out or in pieces") {
    CHECK(refusal("__TI\\\nME__") == Reason::time_macro);
    CHECK(refusal("J(J(_, _), J(DATE, __))") == Reason::time_macro);
    CHECK(refusal("J(__TI, REST)", "-DREST=ME__") == Reason::time_macro);
    CHECK(refusal("// __TIME__\nMY__TIME__ __TIMER__ a ## _ ## b TIME") == Reason::time_macro);
    CHECK(refusal("// __TIME__\nMY__TIME__ __TIMER__ a ## _ ## b") == Reason::none);
}

TEST_CASE("what cannot be followed") {
    CHECK(refusal("#define HAS(x) __has_include(x)") == Reason::computed_include);
    CHECK(refusal("#if J(__has_, include)(<a>)\n#endif") == Reason::computed_include);
    CHECK(refusal("#define S(x) #x\n#include S(absent.h)") == Reason::computed_include);
    CHECK(refusal("#embed \"a.bin\"") == Reason::unclear_text);
    CHECK(refusal("asm(\".incbin \\\"a\\\"\");") == Reason::unclear_text);
    CHECK(refusal("#warning /*\n#include \"a.h\"\n*/") == Reason::unclear_text);
    CHECK(refusal("R\"(\n)\"", "-cl-std=CLC++") == Reason::unclear_text);
    CHECK(refusal(std::string("a\0b", 3)) == Reason::unclear_text);
    CHECK(refusal("#ifdef USER\n#include USER\n#endif") == Reason::none);
    CHECK(refusal("#if defined(__has_include)\n#else\n#define __has_include(x) 0\n#endif") ==
          Reason::none);
}

TEST_CASE("macros that explode or never end are given up on") {
    std::string source = "#define A0 x\n";
    for (int i = 1; i < 60; ++i) source += std::format("#define A{0} A{1} A{1}\n", i, i - 1);
    CHECK(refusal(source + "#include A59") == Reason::computed_include);
    CHECK(refusal("#define A B\n#define B A\n#include A") == Reason::none);
}

TEST_CASE("nesting has a limit, and cycles end") {
    const Scratch scratch;
    for (int i = 1; i <= 201; ++i)
        scratch.write(std::format("{}.h", i),
                      std::format("#include \"{}.h\"\n#include \"2.h\"", i + 1));
    CHECK(inputs_of("#include \"2.h\"").scan.headers.size() == 200);
    CHECK(refusal("#include \"1.h\"") == Reason::too_large);
}

TEST_CASE("a link to a header is the same file, and a copy is not") {
    const Scratch scratch;
    scratch.write("a.h", "#pragma once\nx");
    os::is_windows ? fs::create_hard_link("a.h", "b.h") : fs::create_symlink("a.h", "b.h");
    const std::string source = "#include \"a.h\"\n#include \"b.h\"";
    const Digest linked = inputs_of(source).digest();
    fs::remove("b.h");
    fs::copy_file("a.h", "b.h");
    CHECK(inputs_of(source).digest() != linked);
}

TEST_CASE("for #include_next it counts which folders hold a header") {
    const Scratch scratch;
    scratch.write("a/x.h", "#include_next <y.h>");
    scratch.write("b/y.h", "y");
    CHECK(inputs_of("#include <x.h>", "-Ia -Ib").digest() !=
          inputs_of("#include <x.h>", "-Ib -Ia").digest());
}
