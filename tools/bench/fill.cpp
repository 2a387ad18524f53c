// bench_fill COUNT: adds that many entries to the cache, as copies of one that is there.
#include <cstdio>

#include "store/store.hpp"
#include "store/trim.hpp"
#include "util/archive.hpp"

int main(int /*count*/, char** words) try {
    using namespace clcache;
    const Settings settings = Settings::load();
    const Store store(settings);
    const Folder& folder = *store.own();
    std::optional<Entry> entry;
    folder.for_each_item([&](const Key& key, Item, const os::FileInfo&) {
        if (!entry) entry = store.load(key);
    });
    const Recipe recipe = store.load_recipe(entry.value().key).value();
    for (uint64_t left = std::stoull(words[1]); left > 0; --left) {
        entry->key = sha256(encode(entry->key));
        folder.put(folder.path(entry->key, Item::entry), entry->to_bytes());
        folder.put(folder.path(entry->key, Item::recipe),
                   recipe.to_bytes(entry->key, entry->build_micros));
    }
    trim(folder, settings.max_size);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
