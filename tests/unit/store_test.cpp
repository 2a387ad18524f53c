#include "store/store.hpp"

#include "index/index.hpp"
#include "scratch.hpp"
#include "store/frame.hpp"
#include "store/lease.hpp"
#include "store/trim.hpp"

using namespace clcache;

namespace {

Entry sample(uint8_t number) {
    Entry entry{.key = {number}, .build_micros = 1234};
    entry.description.application = "x'); DROP TABLE entries_2; --";
    entry.description.answers.log = cl::Answer::of_text("a warning");
    entry.kernels.pack({{.name = "k"}});
    entry.key_parts.pack({{"source", "00"}});
    entry.binary.pack(std::string(5000, 'b'));
    return entry;
}

Settings settings_in(const Scratch& scratch) {
    return {.dir = scratch.path() / "cache", .max_size = 1 << 20};
}

std::string as_version_2(std::string bytes) {
    bytes[8] = 2;
    bytes.resize(bytes.size() - sizeof(Checksum));
    return bytes + encode(checksum(bytes));
}

}  // namespace

TEST_CASE("an entry comes back whole") {
    const Entry entry = Entry::from_bytes(sample(1).to_bytes(), {1});
    CHECK(entry.build_micros == 1234);
    CHECK(entry.description.answers.log.text() == "a warning");
    CHECK(entry.kernels.unpack().at(0).name == "k");
    CHECK(entry.binary.unpack() == std::string(5000, 'b'));
}

TEST_CASE("any flipped bit, any truncation and any other name is noticed") {
    const std::string bytes = sample(1).to_bytes();
    size_t accepted = 0;
    const auto attempt = [&](const std::string& damaged, const Key& key) {
        try {
            Entry::from_bytes(damaged, key);
            ++accepted;
        } catch (const Damaged&) {
        }
    };
    for (size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
        std::string flipped = bytes;
        flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ 1 << bit % 8);
        attempt(flipped, {1});
        attempt(bytes.substr(0, bit / 8), {1});
    }
    attempt(bytes, {2});
    attempt(Recipe().to_bytes({1}, 0), {1});
    CHECK(accepted == 0);
}

TEST_CASE("a declared size is checked before it is allocated") {
    // A zstd frame that claims 512 MiB, and holds one empty block.
    const std::string claim = std::string("\x28\xb5\x2f\xfd\xe0", 5) + encode(uint64_t{1} << 29) +
                              std::string("\1\0\0", 3);
    CHECK_THROWS_AS(unpacked_size(claim), Damaged);
    CHECK_THROWS_AS(decode<std::vector<std::string>>(encode(UINT64_MAX)), Damaged);
}

TEST_CASE("an entry of a newer format is a miss that is neither replaced nor evicted") {
    const Scratch scratch;
    const Store store(settings_in(scratch));
    const fs::path path = store.own()->path({1}, Item::entry);
    const std::string newer = as_version_2(sample(1).to_bytes());
    store.own()->put(path, newer);
    store.save(sample(2));

    CHECK_FALSE(store.load({1}));
    CHECK_THROWS_AS(store.save(sample(1)), NewerFormat);
    trim(*store.own(), 1);
    CHECK(store.own()->read(path) == newer);
    CHECK_FALSE(store.load({2}));
}

TEST_CASE("a published entry stays readable when a job replaces it") {
    const Scratch scratch;
    fs::create_directory("cache");
    fs::permissions("cache", fs::perms::owner_all);
    Settings published = settings_in(scratch);
    published.published = true;
    Store(published).save(sample(1));
    const Store store(settings_in(scratch));
    store.save(sample(1));
    const os::Security entry = os::security_of(store.own()->path({1}, Item::entry)).value();
    const os::Security folder = os::security_of("cache").value();
#ifdef _WIN32
    CHECK((entry.everyone_reads && folder.everyone_reads));
    CHECK(!(entry.others_can_write || folder.others_can_write));
#else
    CHECK(entry.mode == 0644);
    CHECK(folder.mode == 0755);
#endif
}

TEST_CASE("the index follows the files, and keeps text as text") {
    const Scratch scratch;
    const Store store(settings_in(scratch));
    store.save(sample(1));
    store.save(sample(2));
    CHECK(list_entries(store, *store.own()).size() == 2);
    fs::remove(store.own()->path({1}, Item::entry));
    const std::vector<Row> rows = list_entries(store, *store.own());
    REQUIRE(rows.size() == 1);
    CHECK(rows[0].application == sample(2).description.application);
}

TEST_CASE("the journal passes over a torn record") {
    const Scratch scratch;
    const Store store(settings_in(scratch));
    store.count(Outcome::hit, Reason::none, {1}, 10);
    store.own()->append_to(store.own()->host() / "journal").write("torn");
    store.count(Outcome::uncached, Reason::time_macro, {}, 0);
    const Tally tally = journal::read(*store.own());
    CHECK(tally.hits == 1);
    CHECK(tally.saved_micros == 10);
    CHECK(tally.uncached.at(Reason::time_macro) == 1);
}

TEST_CASE("a lease has one holder, and a file left by a dead one is taken over") {
    const Scratch scratch;
    const Folder folder(scratch.path() / "cache", Folder::Access::owner);
    auto lease = Lease::try_take(folder, "work");
    REQUIRE(lease);
    CHECK_FALSE(Lease::try_take(folder, "work"));
    const std::string left_behind = folder.read(folder.locks() / "work").value();
    lease.reset();
    CHECK(Lease::holder(folder, "work") == Lease::Holder::none);
    folder.put(folder.locks() / "work", left_behind);
    CHECK(Lease::holder(folder, "work") == Lease::Holder::dead);
    CHECK(Lease::try_take(folder, "work"));
}

TEST_CASE("a three-minute build outlasts a day of cheap ones, but not for ever") {
    const double cheap = worth(50'000, 8'000, 1h);
    CHECK(worth(180'000'000, 1'000'000, 24h) > cheap);
    CHECK(worth(180'000'000, 1'000'000, 24h * 365) < cheap);
}

TEST_CASE("a log loses the source that it quotes") {
    CHECK(without_excerpts("1:2:3: warning: w\n    2 | int secret;\n      |     ^\nDone") ==
          "1:2:3: warning: w\nDone");
    CHECK(
        without_excerpts(
            "a.cl:2:3: warning: w\nif (secret = 1)\n    ~~~~~~~^~~\n    (secret )\n1 warning\n") ==
        "a.cl:2:3: warning: w\n1 warning\n");
}
