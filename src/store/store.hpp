// Entries and recipes by key: in the user's folder, then in the prebuilt ones.
#pragma once

#include <list>

#include "config/settings.hpp"
#include "store/entry.hpp"
#include "store/folder.hpp"
#include "store/journal.hpp"
#include "store/recipe.hpp"

namespace clcache {

class Store : NonCopyable {
public:
    explicit Store(Settings chosen);

    const Settings settings;
    /// Writes a line to CLCACHE_LOG, if that is set.
    void log(std::string_view line) const noexcept;

    /// Null if there is no home folder to keep one in.
    const Folder* own() const { return own_; }
    /// That one, and then the prebuilt ones.
    const std::list<Folder>& folders() const { return folders_; }
    /// The folder to write to, or null.
    const Folder* writable() const { return writable_ ? own_ : nullptr; }

    /// Marks the entry as used. What is damaged is removed, and any failure is a miss.
    std::optional<Entry> load(const Key& key) const noexcept;
    std::optional<Recipe> load_recipe(const Key& key) const noexcept;
    bool has_recipe(const Key& key) const {
        return settings.record && own_ && os::status(own_->path(key, Item::recipe));
    }

    /// These throw when the folder cannot take the file. An entry loses what the folder's readers
    /// must not see.
    void save(Entry entry) const;
    void save(const Key& key, const Recipe& recipe, uint64_t build_micros) const;
    void save(const fs::path& path, std::string_view bytes, Folder::Readers readers) const;

    /// Marks fade after thirty days, in case the process that died was killed from outside.
    bool is_marked(const Key& key, Item mark) const;
    void mark(const Key& key, Item mark) const;

    void count(Outcome outcome, Reason reason, const Key& key, uint64_t saved_micros) const;
    void count(RemoteEvent event) const;
    /// Tells of growth that did not come through `save`.
    void grew(uint64_t bytes) const;

    /// `driver::identify`, with the hashes of the driver's files kept in the store.
    driver::Target identify(cl_device_id device) const;

private:
    std::string remember(const Digest& subject, const std::function<std::string()>& compute) const;
    std::optional<Entry> load_from(const Folder& folder, const Key& key) const;

    std::list<Folder> folders_;
    const Folder* own_ = nullptr;
    bool writable_ = false;
};

}  // namespace clcache
