// clcache push and clcache pull.
#include <nlohmann/json.hpp>

#include "background/worker.hpp"
#include "commands/commands.hpp"
#include "remote/remote.hpp"

namespace clcache::cli {
namespace {

remote::TimeBudget budget() {
    return remote::TimeBudget::for_each_call(10s);  // no build is waiting
}

/// Does `move` for each key. One that is rejected or too large is told of and costs that entry
/// alone; any other failure ends the command.
struct Moves {
    size_t moved = 0;
    size_t skipped = 0;
    size_t failed = 0;

    Moves(const std::vector<Key>& keys,
          const std::function<std::optional<bool>(const Key&)>& move) {
        Progress progress(keys.size());
        const auto pass_over = [&](const Key& key, const char* why) {
            progress.clear();
            warn(fmt::format("{:.12}: {}", hex(key), why));
            ++failed;
        };
        for (const Key& key : keys) {
            try {
                if (const std::optional<bool> did = move(key)) ++(*did ? moved : skipped);
            } catch (const remote::Failure& failure) {
                if (failure.status != remote::ReplyCode::rejected &&
                    failure.status != remote::ReplyCode::too_large)
                    throw;
                pass_over(key, failure.what());
            } catch (const std::runtime_error& local) {
                pass_over(key, local.what());
            }
            progress.advance();
        }
    }

    int report(const std::string& verb, std::string_view where, bool json) const {
        if (json) {
            print_json({{lower(verb), moved}, {"skipped", skipped}, {"failed", failed}});
        } else {
            print_line(fmt::format("{} {}; {} already {}, {} failed.", verb,
                                   counted(moved, "entry", "entries"), skipped, where, failed));
        }
        return failed == 0 ? 0 : 1;
    }
};

}  // namespace

int push(const Settings& settings, const Arguments& arguments) {
    const Store store(settings);
    remote::Remote remote(store, budget());
    if (settings.remote.readonly) throw std::runtime_error("CLCACHE_REMOTE_READONLY is set");
    background::drain(store);
    const std::vector<Key> keys = keys_of(select(own_entries(store), arguments.filter));
    std::vector<Key> there;
    const Moves moves(keys, [&](const Key& key) {
        const bool sent =
            remote.upload(read_entry(own_folder(store), key), {.replace = arguments.force});
        there.push_back(key);
        return sent;
    });
    remote.announce(there);
    return moves.report("Pushed", "there", arguments.json);
}

int pull(const Settings& settings, const Arguments& arguments) {
    const Filter& filter = arguments.filter;
    const Store store(settings);
    remote::Remote remote(store, budget());
    const Folder& folder = writable_folder(store);
    // Whole keys need no listing, which the credentials may not allow.
    std::set<Key> keys;
    std::optional<std::vector<Key>> all;
    for (const std::string& word : filter.keys) {
        const std::optional<Key> whole = parse_digest(lower(word));
        if (!whole && !all) all = remote.list();
        keys.insert(whole ? *whole : resolve_key(word, *all));
    }
    for (const Key& key : filter.keys.empty() ? remote.list() : std::vector<Key>())
        keys.insert(key);

    const Moves moves({keys.begin(), keys.end()}, [&](const Key& key) -> std::optional<bool> {
        const std::optional<remote::Fetched> fetched = remote.fetch(key);
        if (!fetched && !filter.keys.empty())
            throw std::runtime_error("the remote has no such entry");
        if (!fetched) return std::nullopt;  // it has expired
        Row row = row_of(fetched->entry);
        row.size = fetched->entry.to_bytes().size();
        row.last_used = row.created;
        if (!filter.accepts(row)) return std::nullopt;
        const std::optional<Entry> own =
            os::status(folder.path(key, Item::entry)) ? store.load(key) : std::nullopt;
        if (own && !fetched->entry.improves_on(*own)) return false;
        store.save(fetched->entry);
        return true;
    });
    return moves.report("Pulled", "here", arguments.json);
}

}  // namespace clcache::cli
