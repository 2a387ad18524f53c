#include "background/jobs.hpp"

#include "store/frame.hpp"

namespace clcache::jobs {

bool put(const Store& store, const Job& job) {
    const Folder* folder = store.writable();
    if (folder == nullptr) return false;
    const fs::path path = folder->jobs() / hex(job.key);
    if (!os::status(path)) {
        // Jobs are not evicted, so they must leave room for their recipes and their results.
        const std::vector<Listed> queued = list(*folder);
        uint64_t size = 0;
        for (const Listed& other : queued) size += other.status.disk_size;
        if (queued.size() >= capacity || size > store.settings.max_size / 5) return false;
    }
    store.save(path, write_frame({Kind::job, job.key, 0}, {compress(encode(job))}),
               Folder::Readers::owner_only);
    return true;
}

std::optional<Job> get(const Folder& folder, const Key& key) {
    try {
        // A job names a library to load, so even in a shared folder only our own are run.
        const std::optional<os::File> file = folder.open(folder.jobs() / hex(key));
        if (!file || os::User::owner_of(file->security()) != os::User::current())
            return std::nullopt;
        const std::string bytes = file->read_all(max_frame_size);
        return decode<Job>(decompress(read_frame(bytes, Kind::job, key, 1).sections[0]));
    } catch (const std::exception&) {
        return std::nullopt;
    }
}

bool is_queued(const Folder& folder, const Key& key) {
    return os::status(folder.jobs() / hex(key)).has_value();
}

std::vector<Listed> list(const Folder& folder) {
    std::vector<Listed> found;
    os::list(folder.jobs(), [&](std::string_view name, const os::FileInfo& status) {
        const std::optional<Key> key = parse_digest(name);
        if (key && status.regular) found.push_back({*key, status});
    });
    std::ranges::sort(found, {}, [](const Listed& job) { return job.status.modified; });
    return found;
}

void remove(const Folder& folder, const Listed& job) {
    const fs::path path = folder.jobs() / hex(job.key);
    const std::optional<os::FileInfo> now = os::status(path);
    if (now && now->stamp() == job.status.stamp()) os::remove_or_throw(path);
}

std::string worker_lease(const Folder& folder) {
    return "worker-" + folder.host().filename().string();
}

}  // namespace clcache::jobs
