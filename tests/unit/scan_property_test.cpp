// The scanner against a real preprocessor, on seeded random trees of headers.
// CLCACHE_PROPERTY_CASES sets how many.
#include <format>
#include <random>
#include <set>

#include "key/key.hpp"
#include "key/reason.hpp"
#include "key/scan_record.hpp"
#include "scratch.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

using namespace clcache;

namespace {

constexpr int levels = 6;
constexpr const char* prelude =
    "#define STR_(x) #x\n#define STR(x) STR_(x)\n#define CAT(a, b) a ## b\n#define CALL(f, ...) "
    "f(__VA_ARGS__)\n";

class Generator {
public:
    explicit Generator(unsigned seed) : random_(seed), trigraphs_(seed % 8 == 0) {}

    /// A text includes only headers of later levels, so that the preprocessor ends.
    std::string text(int level) {
        std::string text = level == 0 ? prelude : pick({"", "", "", "\xef\xbb\xbf"});
        for (int lines = number(2, 6); lines > 0; --lines) {
            std::string line = level + 1 < levels && number(0, 2) > 0 ? include(level) : noise();
            if (number(0, 4) == 0) {
                line = pick({"#if 0", "#ifdef __clang__", "#ifndef FLAG"}) + '\n' + noise() +
                       pick({"\n", "\n#else\n"}) + line + "\n#endif";
            }
            text += line + pick({"\n", "\n", "\r\n", "\r"});
        }
        for (int splices = number(0, 3); splices > 0; --splices) {
            const auto at = static_cast<size_t>(number(3, static_cast<int>(text.size()) + 2));
            if (at < text.size())
                text.insert(at, pick({"\\\n", "\\\r\n", "\\ \n", trigraphs_ ? "?\?/\n" : "\\\n"}));
        }
        return text;
    }

    std::string pick(std::initializer_list<std::string> choices) {
        return choices.begin()[number(0, static_cast<int>(choices.size()) - 1)];
    }
    int number(int least, int most) {
        return least + static_cast<int>(random_() % static_cast<unsigned>(most - least + 1));
    }

private:
    std::string gap() { return pick({"", " ", " ", "\t", "/**/", " /* \" */ ", "/* \n */", "\f"}); }
    std::string hash() {
        return gap() + pick({"#", "#", "#", "#", "#", "%:", trigraphs_ ? "?\?=" : "#"}) + gap();
    }

    std::string include(int level) {
        const std::string stem = std::format("h{}", number(level + 1, levels - 1));
        const std::string name = pick({"", "", "", "sub/", "./", "../b/", "sub//"}) + stem + ".h";
        const std::string directive =
            hash() + pick({"include", "include", "include", "include_next", "import"});
        const std::string macro = std::format("M{}_{}", level, number(0, 2));
        const std::string define = "#undef " + macro + '\n' + hash() + "define " + macro;
        const std::string end = pick({"", "", " // it's", " /* \n */"});
        switch (number(0, 9)) {
            case 0:
                return define + " \"" + name + "\"\n" + directive + ' ' + macro + end;
            case 1:
                return define + " <" + stem + ".h>\n" + directive + ' ' + macro + end;
            case 2:
                return define + "(x, ...) STR(__VA_ARGS__##x.h)\n" + directive + ' ' + macro + '(' +
                       stem.substr(1) + ", h)";
            case 3:
                return directive + " STR(FOLDER/" + stem + ".h)" + end;
            case 4:
                return directive + " CALL(STR, CAT(," + stem + ").h)";
            case 5:
                return "#if __has_include(" + gap() + '<' + name + ">)\nfound\n#endif";
            case 6:
                return directive + gap() + '<' + name + '>' + end;
            default:
                return directive + gap() + '"' + name + '"' + end;
        }
    }

    std::string noise() {
        return pick({"int a = __LINE__;", "char c = '\"'; /* COMMENT */ __LINE__",
                     "s = \"/*\"; // COMMENT", "x = '\\''; t = \"\\\"//\";",
                     "/* COMMENT\n#include \"h5.h\"\n*/ __LINE__",
                     "// COMMENT \\\n#include \"h5.h\"", "#warning it's // COMMENT", "#pragma once",
                     "a / b /* COMMENT *// c", "#define N(x) x /* COMMENT */ + __LINE__\nN(1)",
                     "don't /* open", "/*/ COMMENT \xe9 */", "#if 1 < 2 // COMMENT >\n#endif"});
    }

    std::mt19937 random_;
    bool trigraphs_;
};

constexpr const char* options = "-Ia -I b -DFOLDER=sub";

struct Preprocessed {
    std::string text;
    std::vector<std::string> files;
};

/// Empty if clang rejects the text. Like a driver, it searches the working folder.
std::optional<Preprocessed> preprocess() {
    const std::string command = std::format(
        "clang -cc1 -x cl -E -P -w -nostdsysteminc -nobuiltininc -I. {} -MT out -dependency-file "
        "deps -sys-header-deps -o out - < main.cl 2> errors",
        options);
    if (std::system(command.c_str()) != 0) return std::nullopt;
    std::vector<std::string> files = split(os::read_file("deps", 1 << 20).value(), " \\\n");
    files.erase(files.begin());
    return Preprocessed{os::read_file("out", 1 << 26).value(), files};
}

Request main_request() {
    return {.code = std::make_shared<const std::string>(os::read_file("main.cl", 1 << 20).value()),
            .options = options};
}

std::optional<Inputs> scan_main() {
    try {
        return read_inputs(main_request(), driver::traits_for("Oclgrind", /*cpu=*/true),
                           os::environment());
    } catch (const Uncacheable&) {
        return std::nullopt;
    }
}

std::vector<std::string> plant_tree(const Scratch& scratch, Generator& generator) {
    std::vector<std::string> paths = {"main.cl"};
    scratch.write("main.cl", generator.text(0));
    for (int level = 1; level < levels; ++level) {
        for (const std::string& folder : split("a b b/sub a/sub .", " ")) {
            const bool always = folder.starts_with('b');
            if (!always && generator.number(0, 2) > 0) continue;
            scratch.write(paths.emplace_back(std::format("{}/h{}.h", folder, level)),
                          generator.text(level));
        }
    }
    return paths;
}

/// A small edit, which may or may not matter.
void mutate(const Scratch& scratch, Generator& generator, const std::string& path) {
    std::string text = os::read_file(path, 1 << 20).value();
    const size_t comment = text.find("COMMENT");
    const auto at = comment != std::string::npos && generator.number(0, 1) == 0
                        ? comment
                        : static_cast<size_t>(generator.number(0, static_cast<int>(text.size())));
    text.insert(at,
                generator.pick({"x", "x", "\n", "\r", "*/", "/*", "//", "\\\n", "\"", "'", "\\"}));
    scratch.write(path, text);
}

/// Changes what the tree's paths lead to, perhaps with no byte of any header changed.
void rearrange(const Scratch& scratch, Generator& generator) {
    const auto any_folder = [&] { return generator.pick({"a", "b", "b/sub", "a/sub", "."}); };
    const std::string name = std::format("/h{}.h", generator.number(1, levels - 1));
    const fs::path path = scratch.path() / (any_folder() + name);
    const fs::path other = scratch.path() / (any_folder() + name);
    if (path == other) return;
    std::error_code impossible;
    const std::string text = fs::is_regular_file(path) ? os::read_file(path, 1 << 20).value() : "";
    const int change = generator.number(0, 6);
    if (change < 5) fs::remove(path, impossible);
    if (change == 0) fs::create_directory(path, impossible);
    if (change == 1) fs::create_hard_link(other, path, impossible);
    if (change == 2) fs::copy_file(other, path, impossible);
    if (change == 3) scratch.write(path, text);  // this ends a link
    if (change >= 5) fs::remove_all("a/sub", impossible);
    if (change == 5) fs::create_directory_symlink("../b/sub", "a/sub", impossible);
    if (change == 6) fs::copy("b/sub", "a/sub", fs::copy_options::create_hard_links, impossible);
}

}  // namespace

TEST_CASE("a record of a scan is confirmed only if a new scan gives the same") {
    unsigned confirmed = 0;
    unsigned outdated = 0;
    constexpr unsigned trees = os::is_windows ? 15 : 150;  // files are slow under Wine
    for (unsigned seed = 0; seed < trees; ++seed) {
        CAPTURE(seed);
        const Scratch scratch;
        Generator generator(seed);
        const std::vector<std::string> paths = plant_tree(scratch, generator);
        for (int change = 0; change < 12; ++change) {
            CAPTURE(change);
            const std::optional<Inputs> before = scan_main();
            if (!before) break;
            auto record = decode<ScanRecord>(encode(ScanRecord::of(main_request(), before->scan)));
            REQUIRE(ScanRecord(record).confirm(main_request()));
            const std::string& path = paths[static_cast<size_t>(change) % paths.size()];
            if (generator.number(0, 3) == 0 && fs::is_regular_file(path)) {
                mutate(scratch, generator, path);
            } else {
                rearrange(scratch, generator);
            }
            if (!record.confirm(main_request())) {
                ++outdated;
                continue;
            }
            ++confirmed;
            const std::optional<Inputs> after = scan_main();
            REQUIRE(after);
            CHECK(after->parts == before->parts);
            CHECK(std::ranges::equal(record.scan.headers, after->scan.headers,
                                     [](const Header& kept, const Header& fresh) {
                                         return kept.paths == fresh.paths &&
                                                kept.text == fresh.text &&
                                                kept.stamp == fresh.stamp;
                                     }));
        }
    }
    MESSAGE(confirmed, " records confirmed, ", outdated, " outdated");
    CHECK(confirmed > trees);
    CHECK(outdated > trees);
}

TEST_CASE("every file that clang reads is in the key, and equal keys mean equal text") {
    if (std::system("clang --version > /dev/null 2>&1") != 0) {
        REQUIRE_MESSAGE(os::variable("CI").empty(), "clang is not installed");
        MESSAGE("SKIPPED: clang is not installed");
        return;
    }
    const std::string wanted = os::variable("CLCACHE_PROPERTY_CASES");
    const unsigned cases = wanted.empty() ? 300 : static_cast<unsigned>(std::stoul(wanted));
    unsigned compared = 0;
    unsigned equal_keys = 0;
    for (unsigned seed = 0; seed < cases; ++seed) {
        CAPTURE(seed);
        const Scratch scratch;
        Generator generator(seed);
        const std::vector<std::string> paths = plant_tree(scratch, generator);
        const std::optional<Inputs> inputs = scan_main();
        const std::optional<Preprocessed> real = inputs ? preprocess() : std::nullopt;
        if (!real) continue;
        ++compared;

        std::set<fs::path> ours;
        for (const Header& header : inputs->scan.headers)
            ours.insert(fs::canonical(header.paths.front()));
        for (const std::string& file : real->files) {
            CAPTURE(file);
            CHECK(ours.contains(fs::canonical(file)));
        }

        for (size_t edit = 0; edit < 6; ++edit) {
            const std::string& path = edit < real->files.size() ? real->files[edit] : paths.front();
            const std::string before = os::read_file(path, 1 << 20).value();
            mutate(scratch, generator, path);
            if (const auto after = scan_main(); after && after->digest() == inputs->digest()) {
                ++equal_keys;
                const auto again = preprocess();
                REQUIRE(again);
                CHECK(split(again->text, " \t\r\n") == split(real->text, " \t\r\n"));
            }
            scratch.write(path, before);
        }
    }
    MESSAGE(compared, " trees compared, ", equal_keys, " edits kept the key");
    CHECK(compared > cases / 3);
    CHECK(equal_keys > cases / 6);
}
