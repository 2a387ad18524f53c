// file://, for NFS or Lustre. It needs only an exclusive create and an atomic rename.
#include "store/folder.hpp"

#include "courier/server.hpp"
#include "courier/url.hpp"

namespace clcache::courier {
namespace {

class SharedFolder final : public Server {
public:
    SharedFolder(const fs::path& root, const Watcher& watcher)
        : folder_(root, Folder::Access::shared), watcher_(watcher) {}

    std::optional<std::string> get(const std::string& name) override {
        for (int attempt = 1;; ++attempt) {
            try {
                return read(path_of(name));
            } catch (const std::system_error& error) {
                // On NFS, a file that another host replaces goes stale under its readers.
                if (!os::is_stale(error) || attempt == 4) throw;
            }
        }
    }

    void put(const std::string& name, std::string_view value, Micros) override {
        folder_.put(path_of(name), value);
    }

    /// A link, unlike a create and a write, never shows a name without its value.
    bool create(const std::string& name, std::string_view value, Micros) override {
        const fs::path path = path_of(name);
        const fs::path draft = path.string() + '.' + os::unique_name();
        folder_.put(draft, value);
        std::error_code error;
        fs::create_hard_link(draft, path, error);
        // NFS can report a failure for a link that it has made: see open(2) on O_EXCL.
        std::error_code unknown;
        const bool made = !error || fs::hard_link_count(draft, unknown) == 2;
        os::remove(draft);
        if (!made && error != std::errc::file_exists) throw std::system_error(error, path.string());
        return made;
    }

    void remove(const std::string& name) override { os::remove(path_of(name)); }

    std::vector<Key> list() override {
        std::vector<Key> keys;
        for (const char digit : hex_digits) {
            os::list(shard(digit), [&](std::string_view name, const os::FileInfo&) {
                watcher_.moved(name.size());
                if (const std::optional<Key> key = parse_digest(name)) keys.push_back(*key);
            });
        }
        return keys;
    }

private:
    std::optional<std::string> read(const fs::path& path) const {
        os::refresh(path.parent_path());
        const std::optional<os::File> file = folder_.open(path);
        if (!file) return std::nullopt;
        std::string bytes;
        std::string buffer(65536, '\0');
        for (std::string_view piece; !(piece = file->read(bytes.size(), buffer)).empty();)
            watcher_.received(bytes += piece);
        return bytes;
    }

    fs::path shard(char first) const { return folder_.root() / "parcels" / std::string(1, first); }
    fs::path path_of(const std::string& name) const { return shard(name.at(0)) / name; }

    Folder folder_;
    const Watcher& watcher_;
};

}  // namespace

std::unique_ptr<Server> open_folder(const Address& address, const Watcher& watcher) {
    return std::make_unique<SharedFolder>(percent_decoded(address.place), watcher);
}

}  // namespace clcache::courier
