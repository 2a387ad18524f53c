// file://, for NFS or Lustre. It needs only an exclusive create and an atomic rename.
#include "store/folder.hpp"

#include "courier/server.hpp"
#include "courier/url.hpp"

namespace clcache::courier {
namespace {

class SharedFolder final : public Server {
public:
    explicit SharedFolder(const fs::path& root) : folder_(root, Folder::Access::shared) {}

    void carry_out(std::span<Operation> operations) override {
        for (Operation& operation : operations) {
            try {
                carry_out(operation);
            } catch (const std::exception& problem) {
                operation.fail(problem);
            }
        }
    }

private:
    void carry_out(Operation& operation) {
        if (operation.verb == Verb::list) return list(operation);
        const fs::path path = shard(operation.name.at(0)) / operation.name;
        if (operation.verb == Verb::get) return get(operation, path);
        if (operation.verb == Verb::put) folder_.put(path, operation.value);
        if (operation.verb == Verb::remove) os::remove(path);
        const bool taken = operation.verb == Verb::create && !create(path, operation.value);
        operation.end(taken ? ReplyCode::nothing : ReplyCode::done);
    }

    void get(Operation& operation, const fs::path& path) const {
        for (int attempt = 1;; ++attempt) {
            try {
                return read(operation, path);
            } catch (const std::system_error& error) {
                // On NFS, a file that another host replaces goes stale under its readers.
                if (!os::is_stale(error) || attempt == 4) throw;
            }
        }
    }

    /// A link, unlike a create and a write, never shows a name without its value.
    bool create(const fs::path& path, std::string_view value) const {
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

    void list(Operation& operation) const {
        std::vector<Key> keys;
        for (const char digit : hex_digits) {
            os::list(shard(digit), [&](std::string_view name, const os::FileInfo&) {
                operation.moved(name.size());
                if (const std::optional<Key> key = parse_digest(name)) keys.push_back(*key);
            });
        }
        operation.listed(keys);
    }

    void read(Operation& operation, const fs::path& path) const {
        os::refresh(path.parent_path());
        const std::optional<os::File> file = folder_.open(path);
        if (!file) return operation.end(ReplyCode::nothing);
        std::string bytes;
        std::string buffer(65536, '\0');
        for (std::string_view piece; !(piece = file->read(bytes.size(), buffer)).empty();)
            operation.received(bytes += piece);
        operation.found(bytes);
    }

    fs::path shard(char first) const { return folder_.root() / "parcels" / std::string(1, first); }

    Folder folder_;
};

}  // namespace

std::unique_ptr<Server> open_folder(const Address& address) {
    return std::make_unique<SharedFolder>(percent_decoded(address.place));
}

}  // namespace clcache::courier
