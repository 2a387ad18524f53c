// clcache push and clcache pull.
#include <nlohmann/json.hpp>

#include <format>

#include "background/worker.hpp"
#include "commands/commands.hpp"
#include "remote/remote.hpp"

namespace clcache::cli {
namespace {

remote::TimeBudget budget() {
    return remote::TimeBudget::for_each_call(10s);  // no build is waiting
}

/// Does `move` for each key, several at a time because a server may be far away. One that is
/// rejected or too large is told of and costs that entry alone; any other failure ends the command.
struct Moves {
    size_t moved = 0;
    size_t skipped = 0;
    size_t failed = 0;

    Moves(const std::vector<Key>& keys,
          const std::function<std::optional<bool>(const Key&)>& move) {
        Progress progress(keys.size());
        std::mutex mutex;
        const auto pass_over = [&](const Key& key, const char* why) {
            const std::lock_guard lock(mutex);
            progress.clear();
            warn(std::format("{:.12}: {}", hex(key), why));
            ++failed;
        };
        std::atomic<size_t> next = 0;
        os::on_threads(std::min(keys.size() / 4, remote::Client::max_idle_couriers), [&] {
            for (size_t i = next++; i < keys.size(); i = next++) {
                std::optional<bool> did;
                try {
                    did = move(keys[i]);
                } catch (const remote::Failure& failure) {
                    if (failure.status != remote::ReplyCode::rejected &&
                        failure.status != remote::ReplyCode::too_large) {
                        next = keys.size();
                        throw;
                    }
                    pass_over(keys[i], failure.what());
                } catch (const std::runtime_error& local) {
                    pass_over(keys[i], local.what());
                }
                const std::lock_guard lock(mutex);
                if (did) ++(*did ? moved : skipped);
                progress.advance();
            }
        });
    }

    int report(const std::string& verb, std::string_view where, bool json) const {
        if (json) {
            print_json({{lower(verb), moved}, {"skipped", skipped}, {"failed", failed}});
        } else {
            print_line(std::format("{} {}; {} already {}, {} failed.", verb,
                                   counted(moved, "entry", "entries"), skipped, where, failed));
        }
        return failed == 0 ? 0 : 1;
    }
};

/// Sends the order in which applications built these keys, so that others can fetch them ahead.
void push_sequences(const Store& store, remote::Remote& remote, const std::set<Key>& keys) {
    for (const Key& name : Sequences::names(own_folder(store))) {
        Sequences sequences = Sequences::load(store, name);
        for (Sequence& sequence : sequences.list) {
            std::erase_if(sequence.builds,
                          [&](const Sequence::Build& build) { return !keys.contains(build.key); });
        }
        remote.upload(sequences, name);
    }
}

}  // namespace

int push(const Settings& settings, const Arguments& arguments) {
    const Store store(settings);
    remote::Remote remote(store, budget());
    if (settings.remote.readonly) throw std::runtime_error("CLCACHE_REMOTE_READONLY is set");
    background::drain(store);
    const std::vector<Key> keys = keys_of(select(own_entries(store), arguments.filter));
    std::mutex mutex;
    std::set<Key> there;
    const Moves moves(keys, [&](const Key& key) {
        const bool sent =
            remote.upload(read_entry(own_folder(store), key), {.replace = arguments.force});
        const std::lock_guard lock(mutex);
        there.insert(key);
        return sent;
    });
    remote.announce({there.begin(), there.end()});
    push_sequences(store, remote, there);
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
