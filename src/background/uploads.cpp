#include "background/uploads.hpp"

#include <format>

#include "background/jobs.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache::uploads {

void put(const Store& store, std::string_view remote, const Key& key, const Upload& upload) {
    const std::string name = std::format("{}.{}.{}", hex(key), remote, os::unique_name());
    store.save(store.writable()->uploads() / name, encode(upload), Folder::Readers::owner_only);
}

std::map<Key, std::vector<fs::path>> list(const Folder& folder, std::string_view remote) {
    std::map<Key, std::vector<fs::path>> found;
    os::list(folder.uploads(), [&](std::string_view name, const os::FileInfo& status) {
        const std::vector<std::string> parts = split(name, ".");
        const std::optional<Key> key = parts.size() == 3 ? parse_digest(parts[0]) : std::nullopt;
        if (key && (remote.empty() || parts[1] == remote) && status.regular)
            found[*key].push_back(folder.uploads() / name);
    });
    return found;
}

Upload get(const Folder& folder, const fs::path& path) {
    try {
        return decode<Upload>(folder.read(path).value());
    } catch (const std::exception&) {
        return {};
    }
}

std::string uploader_lease(const Folder& folder, std::string_view remote) {
    return std::format("{}.{}", jobs::worker_lease(folder), remote);
}

}  // namespace clcache::uploads
