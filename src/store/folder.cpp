#include "store/folder.hpp"

#include <map>

#include "os/process.hpp"
#include "os/threads.hpp"
#include "store/frame.hpp"
#include "util/text.hpp"

namespace clcache {
namespace {

constexpr std::array<std::string_view, 4> suffixes = {"", ".recipe", ".set-aside", ".in-place"};

// Tells backup tools to skip the folder: https://bford.info/cachedir/
constexpr std::string_view cache_tag = "Signature: 8a477f597d28d172789f06886806bc55\n";

}  // namespace

Folder::Folder(fs::path root, Access access)
    : root_(std::move(root)), access_(access), on_network_(!os::is_local(root_)) {
    // Containers on one kernel share locks, so on a local disk their changing names do not count.
    std::string host = on_network_ ? os::host_name() : "local";
    std::ranges::replace(host, '/', '_');
    host_ = hosts() / (owner_.tag() + '@' + host);

    const std::optional<os::Security> security = os::security_of(root_);
    if (access == Access::published) permissions_ = os::Permissions::everyone_reads();
    if (access == Access::shared) permissions_ = os::Permissions::shared(security);
    if (!security && access != Access::published && os::would_intrude(root_)) {
        trust_problem_ =
            root_.string() +
            " would be made in another user's folder (set CLCACHE_DIR, or make it yourself)";
    }
    if (!security || access == Access::shared) return;
    if (access == Access::published) owner_ = os::User::owner_of(*security);
    if (os::others_can_write(root_, *security)) {
        trust_problem_ = root_.string() + " can be written by other users";
    } else if (!is_trusted_owner(*security)) {
        trust_problem_ = root_.string() + " belongs to another user";
    }
    if (!trust_problem_.empty()) trust_problem_ += " (CLCACHE_SHARED=1 trusts them)";
}

bool Folder::is_trusted_owner(const os::Security& file) const {
    return os::User::owner_of(file) == owner_ || os::User::owner_of(file).is_administrator();
}

fs::path Folder::path(const Key& key, Item item) const {
    const std::string name = hex(key);
    return root_.string() + "/entries/" + name[0] + '/' + name +
           std::string(suffixes[static_cast<size_t>(item)]);
}

std::optional<os::File> Folder::open(const fs::path& path) const {
    if (!trust_problem_.empty()) return std::nullopt;
    std::optional<os::File> file = os::File::open(path);
    if (!file || !file->status().regular) return std::nullopt;
    if (access_ == Access::shared) return file;
    const os::Security security = file->security();
    if (!is_trusted_owner(security) || os::others_can_write(path, security)) file.reset();
    return file;
}

std::optional<std::string> Folder::read(const fs::path& path) const {
    const std::optional<os::File> file = open(path);
    if (!file) return std::nullopt;
    return file->read_all(max_frame_size);
}

void Folder::make(const fs::path& folder) const {
    if (!trust_problem_.empty()) throw std::runtime_error(trust_problem_);
    if (!os::status(root_)) {
        os::make_folders(root_.parent_path(), access_ == Access::owner
                                                  ? permissions_
                                                  : os::Permissions::everyone_reads());
        os::make_folders(root_, permissions_);
        // Only a folder of our own making, and never one that is meant to be shipped.
        if (access_ != Access::published) {
            const auto tag = os::File::create(root_ / "CACHEDIR.TAG", permissions_);
            if (tag) tag->write(cache_tag);
        }
    }
    if (access_ == Access::published) os::grant(root_, permissions_);
    os::make_folders(folder, permissions_);
}

auto Folder::making_folders(const fs::path& path, auto attempt) const {
    if (!trust_problem_.empty()) throw std::runtime_error(trust_problem_);
    try {
        return attempt();
    } catch (const std::system_error& error) {
        if (error.code() != std::errc::no_such_file_or_directory) throw;
    }
    make(path.parent_path());
    return attempt();
}

std::optional<os::File> Folder::create(const fs::path& path) const {
    return making_folders(path, [&] { return os::File::create(path, permissions_); });
}

os::File Folder::append_to(const fs::path& path) const {
    return making_folders(path, [&] { return os::File::append_to(path, permissions_); });
}

void Folder::put(const fs::path& path, std::string_view bytes, Readers readers) const {
    const bool secret = readers == Readers::owner_only;
    const fs::path temporary = temporaries() / (os::unique_name() + ".clcache");
    try {
        os::Permissions permissions = secret ? os::Permissions::user_only() : permissions_;
        // An entry that a job improves stays readable to those whom it was published for.
        if (const auto old = secret ? std::nullopt : os::security_of(path))
            permissions = permissions.and_readers_of(*old);
        const os::File file = making_folders(temporary, [&] {
                                  return os::File::create(temporary, permissions);
                              }).value();
        file.write(bytes);
        file.flush();  // no fsync: a file that a power cut tears fails its checksum
        making_folders(path, [&] { os::rename(temporary, path); });
    } catch (...) {
        os::remove(temporary);
        throw;
    }
}

void Folder::for_each_item_in(char shard, const ItemVisitor& visit) const {
    constexpr size_t digits = 2 * sizeof(Key);
    os::list(
        entries() / std::string(1, shard), [&](std::string_view name, const os::FileInfo& status) {
            const std::optional<Key> key = parse_digest(name.substr(0, digits));
            if (!key || !status.regular || name[0] != shard) return;
            const auto suffix = std::find(suffixes.begin(), suffixes.end(), name.substr(digits));
            if (suffix != suffixes.end())
                visit(*key, static_cast<Item>(suffix - suffixes.begin()), status);
        });
}

void Folder::for_each_item(const ItemVisitor& visit) const {
    for (const char shard : hex_digits) for_each_item_in(shard, visit);
}

std::vector<StoredKey> Folder::stored_keys() const {
    std::vector<std::map<Key, StoredKey>> shards(hex_digits.size());
    const auto list_shard = [&](size_t i) {
        for_each_item_in(hex_digits[i], [&](const Key& key, Item item, const os::FileInfo& file) {
            StoredKey& stored = shards[i][key];
            stored.key = key;
            stored.size += file.size;
            stored.disk_size += file.disk_size;
            stored.modified = std::max(stored.modified, file.modified);
            if (item == Item::entry) stored.entry = file;
            stored.has_recipe |= item == Item::recipe;
        });
    };
    // Keys are spread evenly, so the first shard tells how many threads the others are worth.
    list_shard(0);
    os::in_parallel(shards.size() - 1, 1 + 128 / (shards[0].size() + 1),
                    [&](size_t i) { list_shard(i + 1); });
    size_t count = 0;
    for (const auto& shard : shards) count += shard.size();
    std::vector<StoredKey> keys;
    keys.reserve(count);
    for (auto& shard : shards) {
        for (const auto& [key, stored] : std::exchange(shard, {})) keys.push_back(stored);
    }
    return keys;
}

}  // namespace clcache
