// One cache folder: where its files lie, who may have written them, and how one gets there.
#pragma once

#include <functional>

#include "key/request.hpp"
#include "os/users.hpp"

namespace clcache {

/// The files that lie side by side under one key.
enum class Item : uint8_t {
    entry,
    recipe,
    set_aside,   ///< empty: the entry crashed or was refused by the driver
    job_failed,  ///< empty: its job failed, so the application must wait for the export
};
inline constexpr std::array all_items = {Item::entry, Item::recipe, Item::set_aside,
                                         Item::job_failed};

/// A summary of the files under one key.
struct StoredKey {
    Key key{};
    uint64_t size = 0;
    uint64_t disk_size = 0;
    WallClock::time_point modified;  ///< of the newest file
    std::optional<os::FileInfo> entry;
    bool has_recipe = false;
};

class Folder {
public:
    enum class Access {
        owner,      ///< a user's own cache
        shared,     ///< all who can write it are trusted
        published,  ///< a prebuilt one: its owner writes, everyone reads
    };

    Folder(fs::path root, Access access);

    const fs::path& root() const { return root_; }
    /// Why nothing may be loaded from here. Empty if all is well.
    const std::string& trust_problem() const { return trust_problem_; }
    /// Whether other hosts may have it mounted.
    bool is_on_network() const { return on_network_; }

    fs::path path(const Key& key, Item item) const;
    fs::path entries() const { return root_ / "entries"; }
    fs::path drivers() const { return root_ / "drivers"; }
    fs::path sequences() const { return root_ / "sequences"; }
    fs::path locks() const { return root_ / "locks"; }
    fs::path temporaries() const { return root_ / "tmp"; }
    fs::path hosts() const { return root_ / "hosts"; }
    fs::path usage() const { return root_ / "usage"; }
    /// This user's files on this host, which no other host opens for writing.
    const fs::path& host() const { return host_; }
    fs::path jobs() const { return host_ / "jobs"; }
    fs::path uploads() const { return host_ / "uploads"; }
    fs::path loading() const { return host_ / "loading"; }
    fs::path scans() const { return host_ / "scans"; }
    fs::path last_unstored() const { return host_ / "last-unstored"; }
    fs::path index() const { return host_ / "index.sqlite"; }

    /// Empty if the file is absent, or if someone untrusted could have written it.
    std::optional<os::File> open(const fs::path& path) const;
    std::optional<std::string> read(const fs::path& path) const;
    /// These make missing folders.
    std::optional<os::File> create(const fs::path& path) const;
    os::File append_to(const fs::path& path) const;
    enum class Readers { as_the_folder, owner_only };
    /// Puts a whole file in place by renaming it.
    void put(const fs::path& path, std::string_view bytes,
             Readers readers = Readers::as_the_folder) const;
    void make(const fs::path& folder) const;

    /// Visits the files under `entries()` that clcache made, and no others.
    using ItemVisitor = std::function<void(const Key&, Item, const os::FileInfo&)>;
    void for_each_item(const ItemVisitor& visit) const;
    /// The same files, in the order of their keys.
    std::vector<StoredKey> stored_keys() const;

private:
    void for_each_item_in(char shard, const ItemVisitor& visit) const;
    bool is_trusted_owner(const os::Security& file) const;
    auto making_folders(const fs::path& path, auto attempt) const;

    fs::path root_;
    Access access_;
    os::User owner_ = os::User::current();
    os::Permissions permissions_ = os::Permissions::user_only();
    std::string trust_problem_;
    bool on_network_;
    fs::path host_;
};

}  // namespace clcache
