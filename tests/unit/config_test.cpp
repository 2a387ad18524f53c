#include "config/settings.hpp"
#include "scratch.hpp"
#include "util/text.hpp"

using namespace clcache;

TEST_CASE("sizes as people type them") {
    CHECK(parse_size("500MB") == 500'000'000);
    CHECK(parse_size("2 GiB") == uint64_t{2} << 30);
    CHECK(parse_size("1.5g") == uint64_t{3} << 29);
    CHECK(parse_size(" 10 kb ") == 10'000);
    CHECK(parse_size("4096") == 4096);
    CHECK(parse_size("3Mi") == 3 << 20);
    for (const char* bad :
         {"", "GB", "-1G", "1,5G", "5 GX", "1e3", "nan", "inf", "9999999999T", "1.2.3"}) {
        CHECK_THROWS_AS(parse_size(bad), BadInput);
    }
}

TEST_CASE("ages as people type them") {
    CHECK(parse_age("90s") == 90s);
    CHECK(parse_age(" 1.5 Hours\r") == 90min);
    CHECK(parse_age("30D") == 24h * 30);
    CHECK(parse_age("0") == 0s);
    for (const char* bad : {"", "30", "d", "-1d", "1,5h", "3M", "1y", "nan s", "99999999w"}) {
        CHECK_THROWS_AS(parse_age(bad), BadInput);
    }
}

TEST_CASE("a settings file saved on Windows") {
    const Scratch scratch;
    scratch.write(
        "c.toml",
        "\xef\xbb\xbfmax_size = \"1 GB\"\r\nrecord = false\r\nprebuilt = [\"/a\", \"/b\"]\r\n");
    Settings settings;
    settings.read("c.toml");
    CHECK(settings.max_size == 1'000'000'000);
    CHECK(settings.prebuilt == std::vector{os::absolute("/a"), os::absolute("/b")});
    CHECK(settings.given.at("record").origin == "c.toml:2");
}

TEST_CASE("a mistake in the settings file is named with its line") {
    const Scratch scratch;
    for (const char* mistake :
         {"maxsize = 1", "worker = \"never\"", "shared = maybe", "max_size = 5"}) {
        scratch.write("c.toml", std::string("# settings\n") + mistake);
        Settings settings;
        std::string message;
        try {
            settings.read("c.toml");
        } catch (const BadInput& problem) {
            message = problem.what();
        }
        CHECK(message.starts_with("c.toml:2: "));
    }
}

TEST_CASE("printable text cannot act on a terminal") {
    CHECK(printable("größe\x1b[2J\n\xc2\x9b\xff") == "größe\\x1b[2J\\x0a\\xc2\\x9b\\xff");
    CHECK(printable("a\nb\r", "\n") == "a\nb\\x0d");
}

TEST_CASE("an interpreter's program is named after its script") {
    const std::map<std::string, std::string> names = {
        {"python3 -W ignore app.py x", "app.py"},
        {"python3 -Wignore -X dev -u src/app.py", "app.py"},
        {"python3 -uW ignore app.py", "app.py"},
        {"python3 -m pytest tests", "pytest"},
        {"python3 -uc print(1)", "python3"},
        {"python3 - data", "python3"},
        {"julia -t 4 --project=. solve.jl", "solve.jl"},
        {"node -r ./setup.js main.js", "main.js"},
        {"ruby -I lib -w run.rb", "run.rb"},
        {"/opt/solver -W input", "solver"}};
    for (const auto& [command, name] : names)
        CHECK(os::application_name(split(command, " ")) == name);
}

TEST_CASE("a settings file over 1 MiB is refused") {
    const Scratch scratch;
    scratch.write("c.toml", std::string((1 << 20) + 1, '#'));
    CHECK_THROWS_WITH(Settings().read("c.toml"), "c.toml is over 1 MiB");
}
