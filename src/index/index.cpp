#include "index/index.hpp"

#include <sqlite3.h>

#include <format>
#include <map>

#include "os/threads.hpp"
#include "util/archive.hpp"

namespace clcache {
namespace {

constexpr const char* schema =
    "PRAGMA synchronous = OFF; PRAGMA auto_vacuum = FULL; DROP TABLE IF EXISTS entries_1;"
    "CREATE TABLE IF NOT EXISTS entries_2 (key TEXT PRIMARY KEY, stamp TEXT, sum TEXT,"
    " kernels TEXT, application TEXT, device TEXT, platform TEXT, driver_version TEXT, driver TEXT,"
    " hardware TEXT, options TEXT, step INT, created INT, build_micros INT, native INT,"
    " shapes INT)";

struct SqlError : std::runtime_error {
    explicit SqlError(int status) : std::runtime_error(sqlite3_errstr(status)), code(status) {}
    int code;
};

int check(int status) {
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE)
        throw SqlError(status);
    return status;
}

class Database {
public:
    explicit Database(const fs::path& path) {
        sqlite3* opened = nullptr;
        const int status = sqlite3_open_v2(path.string().c_str(), &opened,
                                           SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
        connection_.reset(opened);
        check(status);
        sqlite3_busy_timeout(opened, 200);
        run(schema);
    }
    void run(const char* sql) const { check(sqlite3_exec(get(), sql, nullptr, nullptr, nullptr)); }
    sqlite3* get() const { return connection_.get(); }

private:
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_{nullptr, sqlite3_close_v2};
};

class Statement {
public:
    Statement(const Database& database, const char* sql) {
        sqlite3_stmt* prepared = nullptr;
        check(sqlite3_prepare_v2(database.get(), sql, -1, &prepared, nullptr));
        statement_.reset(prepared);
    }
    void bind(const auto&... values) { (bind_one(values), ...); }
    void read(auto&... values) { (read_one(values), ...); }
    bool step() {
        column_ = 0;
        if (check(sqlite3_step(statement_.get())) == SQLITE_ROW) return true;
        sqlite3_reset(statement_.get());
        return false;
    }

private:
    void bind_one(int64_t number) {
        check(sqlite3_bind_int64(statement_.get(), ++column_, number));
    }
    void bind_one(const std::string& text) {
        check(sqlite3_bind_text64(statement_.get(), ++column_, text.data(), text.size(),
                                  SQLITE_TRANSIENT, SQLITE_UTF8));
    }
    void read_one(int64_t& number) { number = sqlite3_column_int64(statement_.get(), column_++); }
    void read_one(std::string& text) {
        const auto* bytes =
            static_cast<const char*>(sqlite3_column_blob(statement_.get(), column_));
        text.assign(bytes != nullptr ? bytes : "",
                    static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column_++)));
    }

    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_{nullptr, sqlite3_finalize};
    int column_ = 0;
};

/// SQLite does not notice a flipped bit.
std::string sum_of(const Row& row) {
    return hex(checksum(encode(row.key, row))).substr(0, 8);
}

struct OnDisk {
    std::string stamp;  ///< of the entry; a hit, which only touches it, leaves this as it is
    uint64_t size = 0;
    int64_t last_used = 0;
    std::optional<Row> row;
    bool indexed = false;
};
using Files = std::map<Key, OnDisk>;

/// Fills in the rows that are up to date, and returns the keys of the others.
std::vector<std::string> read_index(const Database& database, Files& files) {
    std::vector<std::string> outdated;
    for (Statement select(database, "SELECT * FROM entries_2"); select.step();) {
        std::string key;
        std::string stamp;
        std::string sum;
        Row row;
        select.read(key, stamp, sum);
        auto read = [&](auto&... columns) { select.read(columns...); };
        Row::fields(row, read);
        row.key = parse_digest(key).value_or(Key());
        const auto file = files.find(row.key);
        if (file == files.end() || file->second.stamp != stamp || sum != sum_of(row)) {
            outdated.push_back(key);
        } else {
            file->second.row = std::move(row);
            file->second.indexed = true;
        }
    }
    return outdated;
}

void write_index(const Database& database, const Files& files,
                 const std::vector<std::string>& outdated) {
    database.run("BEGIN");
    Statement remove(database, "DELETE FROM entries_2 WHERE key = ?");
    for (const std::string& key : outdated) {
        remove.bind(key);
        remove.step();
    }
    Statement insert(database, "REPLACE INTO entries_2 VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)");
    auto bind = [&](const auto&... columns) { insert.bind(columns...); };
    for (const auto& [key, file] : files) {
        if (file.indexed || !file.row) continue;
        insert.bind(hex(key), file.stamp, sum_of(*file.row));
        Row::fields(*file.row, bind);
        insert.step();
    }
    database.run("COMMIT");
}

void read_entries(const Folder& folder, Files& files) {
    std::vector<Files::value_type*> unread;
    for (auto& item : files) {
        if (!item.second.row) unread.push_back(&item);
    }
    os::in_parallel(unread.size(), 256, [&](size_t i) {
        auto& [key, file] = *unread[i];
        try {
            if (const auto bytes = folder.read(folder.path(key, Item::entry))) {
                file.row = row_of(Entry::from_bytes(*bytes, key));
            }
        } catch (const std::exception&) {  // `clcache verify` tells of these
        }
    });
}

void consult_index(const Store& store, Files& files) {
    const Folder& folder = *store.own();
    const uint64_t size_before = folder.append_to(folder.index()).status().size;
    try {
        const Database database(folder.index());
        const std::vector<std::string> outdated = read_index(database, files);
        read_entries(folder, files);
        write_index(database, files, outdated);
    } catch (const SqlError& error) {
        if (error.code != SQLITE_BUSY && error.code != SQLITE_LOCKED) {
            os::remove(folder.index());
            os::remove(folder.index().string() + "-journal");
        }
        throw;
    }
    const uint64_t size = os::status(folder.index()).value().size;
    store.grew(size - std::min(size, size_before));
}

}  // namespace

Row row_of(const Entry& entry) {
    const Description& about = entry.description;
    return {.key = entry.key,
            .kernels = about.answers.kernel_names.text(),
            .application = about.application,
            .device = about.device.name,
            .platform = about.device.platform,
            .driver_version = about.device.driver_version,
            .driver = hex(about.device.driver).substr(0, 16),
            .hardware = hex(about.device.hardware).substr(0, 16),
            .options = about.options.substr(0, Row::longest_options),
            .step = static_cast<int64_t>(about.step),
            .created = about.created,
            .build_micros = static_cast<int64_t>(entry.build_micros),
            .native = entry.native.empty() ? 0 : 1,
            .shapes = static_cast<int64_t>(about.shapes.size())};
}

std::vector<Row> list_entries(const Store& store, const Folder& folder) {
    return list_entries(store, folder, folder.stored_keys());
}

std::vector<Row> list_entries(const Store& store, const Folder& folder,
                              const std::vector<StoredKey>& stored_keys) {
    Files files;
    for (const StoredKey& stored : stored_keys) {
        if (!stored.entry) continue;
        files.emplace_hint(
            files.end(), stored.key,
            OnDisk{.stamp = std::format("{} {}", stored.entry->id.number, stored.entry->size),
                   .size = stored.size,
                   .last_used = stored.entry->modified.time_since_epoch() / 1us});
    }
    if (files.empty() && (&folder != store.own() || !os::status(folder.index()))) return {};
    try {
        if (&folder == store.writable() && !store.settings.published) consult_index(store, files);
    } catch (const std::exception&) {  // the files say the same
    }
    read_entries(folder, files);

    Tally tally = store.own() != nullptr ? journal::read(*store.own()) : Tally();
    std::vector<Row> rows;
    rows.reserve(files.size());
    for (auto& [key, file] : files) {
        if (!file.row) continue;
        Row& row = rows.emplace_back(std::move(*file.row));
        row.folder = &folder;
        row.size = file.size;
        row.last_used = file.last_used;
        const auto hits = tally.hits_by_key.find(prefix_of(key));
        if (hits != tally.hits_by_key.end()) row.hits = hits->second;
    }
    return rows;
}

}  // namespace clcache
