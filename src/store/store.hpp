// Entries and recipes by key: in the user's folder, then in the prebuilt ones.
#pragma once

#include "config/settings.hpp"
#include "store/entry.hpp"
#include "store/folder.hpp"
#include "store/journal.hpp"
#include "store/recipe.hpp"

namespace clcache {

class Store {
public:
    /// A `published` store makes a folder for CLCACHE_PREBUILT.
    explicit Store(const Settings& settings, bool published = false);

    /// Empty if there is no home folder to keep one in.
    const std::optional<Folder>& own() const { return own_; }
    const std::vector<Folder>& prebuilt() const { return prebuilt_; }
    /// The folder to write to, or null.
    const Folder* writable() const { return writable_ ? &*own_ : nullptr; }

    uint64_t limit() const { return limit_; }

    /// Marks the entry as used. What is damaged is removed, and any failure is a miss.
    std::optional<Entry> load(const Key& key) const noexcept;
    std::optional<Recipe> load_recipe(const Key& key) const noexcept;

    /// These throw when the folder cannot take the file. An entry loses what the folder's readers
    /// must not see.
    void save(Entry entry) const;
    void save(const Key& key, const Recipe& recipe, uint64_t build_micros) const;
    void save(const fs::path& path, std::string_view bytes, bool secret) const;

    /// Marks fade after thirty days, in case the process that died was killed from outside.
    bool is_marked(const Key& key, Item mark) const;
    void mark(const Key& key, Item mark) const;

    void count(Outcome outcome, Reason reason, const Key& key, uint64_t saved_micros) const;
    void count(RemoteEvent event) const;
    /// Tells of growth that did not come through `save`.
    void grew(uint64_t bytes) const;

    /// A driver::Memo.
    std::string remember(const Digest& subject, const std::function<std::string()>& compute) const;

private:
    std::optional<Entry> load_from(const Folder& folder, const Key& key) const;

    std::optional<Folder> own_;
    std::vector<Folder> prebuilt_;
    bool writable_ = false;
    uint64_t limit_;
    bool keeps_source_;
    bool is_private_;
};

}  // namespace clcache
