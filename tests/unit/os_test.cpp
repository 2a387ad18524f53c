// What the rest of clcache relies on from either system.
#include <future>

#include "os/channel.hpp"
#include "os/users.hpp"
#include "scratch.hpp"

using namespace clcache;

TEST_CASE("a file that is open and locked can be read, replaced and removed") {
    const Scratch scratch;
    scratch.write("file", "old");
    scratch.write("next", "new");
    const os::File old = os::File::open("file").value();
    REQUIRE(old.lock(os::LockMode::exclusive) == os::Lock::taken);
    CHECK(os::read_file("file", 9) == "old");
    CHECK(!old.is_gone_from("file"));

    os::rename("next", "file");
    CHECK(old.is_gone_from("file"));
    CHECK(old.read_all(9) == "old");
    const os::File next = os::File::open("file").value();
    CHECK(next.read_all(9) == "new");

    CHECK(os::remove("file"));
    CHECK(!os::remove("file"));
    CHECK(os::File::create("file", os::Permissions::user_only()).has_value());
    CHECK(next.is_gone_from("file"));
}

TEST_CASE("a shared lock becomes exclusive once it is the only one") {
    const Scratch scratch;
    const os::File ours = os::File::append_to("file", os::Permissions::user_only());
    std::optional<os::File> theirs = os::File::open("file");
    CHECK(ours.lock(os::LockMode::shared) == os::Lock::taken);
    CHECK(theirs.value().lock(os::LockMode::shared) == os::Lock::taken);
    CHECK(theirs.value().lock(os::LockMode::exclusive) == os::Lock::busy);
    CHECK(ours.lock(os::LockMode::exclusive) == os::Lock::taken);
    CHECK(theirs.value().lock(os::LockMode::shared) == os::Lock::busy);
    CHECK(ours.write("abc") == 3);
}

TEST_CASE("paths may be long, and in any script") {
    const Scratch scratch;
    fs::path folder = scratch.path();
    for (int depth = 0; depth < 8; ++depth) folder /= "größe 大きさ 𝄞 " + std::string(40, 'x');
    os::make_folders(folder, os::Permissions::user_only());
    os::File::create(folder / "первый", os::Permissions::user_only()).value().write("text");
    os::rename(folder / "первый", folder / "второй");
    std::vector<std::string> names;
    os::list(folder, [&](std::string_view name, const os::FileInfo& file) {
        names.emplace_back(name);
        CHECK(file.stamp() == os::status(folder / name).value().stamp());
    });
    CHECK(names == std::vector<std::string>{"второй"});
    CHECK(os::read_file(folder.string() + "/второй", 9) == "text");
    CHECK(os::remove(folder / "второй"));
}

TEST_CASE("one file among many absent ones is noticed, however it is spelt") {
    const Scratch scratch;
    std::vector<std::string> paths = {"in/größe.h"};
    for (int i = 0; i < 40; ++i) paths.push_back("in/h" + std::to_string(i) + ".h");
    CHECK(os::has_no_file_at(paths));
    scratch.write("in/h3.h/a folder", "");
    CHECK(os::has_no_file_at(paths));
    for (const std::string_view name :
         {os::by_system("in/h7.h", "IN/H7.H"), os::by_system("in/größe.h", "in/GRÖßE.h")}) {
        scratch.write(name, "");
        CHECK(!os::has_no_file_at(paths));
        CHECK(os::remove(name));
    }
}

TEST_CASE("what is made for the user alone is that user's, and nobody else can write it") {
    const Scratch scratch;
    const os::Security security = os::security_of(scratch.path()).value();
    CHECK(os::User::owner_of(security) == os::User::current());
    CHECK(!os::others_can_write(scratch.path(), security));
}

TEST_CASE("a channel carries whole messages, keeps its time limits, and shows a hang-up") {
    auto ends = os::Channel::pair();
    os::Channel& ours = ends.first;
    os::Channel& theirs = ends.second;
    CHECK(!ours.receive(10ms));
    const std::string large(size_t{3} << 20, 'x');
    auto sent = std::async(std::launch::async, [&] { return theirs.send(large); });
    CHECK(ours.receive() == large);
    CHECK(sent.get());

    SUBCASE("what was sent before the end is still read") {
        CHECK(ours.send("last", 0us));
        ours.close();
        theirs.wait_for_hangup();
        CHECK(theirs.receive() == "last");
        CHECK(!theirs.receive());
    }
    SUBCASE("another thread can end a wait") {
        auto waiting = std::async(std::launch::async, [&] { return ours.receive(); });
        CHECK(theirs.is_open());
        ours.hang_up();
        CHECK(!waiting.get());
        CHECK(!theirs.is_open());
    }
    SUBCASE("a side that reads nothing holds nobody up") {
        CHECK(!ours.send(large, 10ms));
    }
}
