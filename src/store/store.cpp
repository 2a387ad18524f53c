#include "store/store.hpp"

#include <format>

#include "store/frame.hpp"
#include "store/trim.hpp"

namespace clcache {

Store::Store(Settings chosen) : settings(std::move(chosen)) {
    using Access = Folder::Access;
    const auto reachable = [&](const fs::path& root, Access access) -> const Folder* {
        try {
            return root.empty() ? nullptr : &folders_.emplace_back(root, access);
        } catch (const std::system_error&) {  // the other folders may still serve
            return nullptr;
        }
    };
    own_ = reachable(settings.dir, settings.published ? Access::published
                                   : settings.shared  ? Access::shared
                                                      : Access::owner);
    writable_ = own_ && own_->trust_problem().empty() && !settings.readonly;
    for (const fs::path& root : settings.prebuilt)
        reachable(root, settings.shared ? Access::shared : Access::published);
}

std::optional<Entry> Store::load_from(const Folder& folder, const Key& key) const {
    const bool ours = &folder == writable();
    try {
        const fs::path path = folder.path(key, Item::entry);
        const std::optional<os::File> file = folder.open(path);
        if (!file) return std::nullopt;
        try {
            Entry entry = Entry::from_bytes(file->read_all(max_frame_size), key);
            if (entry.binary.empty()) throw Damaged("it holds no binary");
            // On a network each touch is a write that every other reader has to notice.
            if (ours && (!folder.is_on_network() || file->status().age() > 10min)) os::touch(path);
            return entry;
        } catch (const Damaged&) {
            if (ours) os::remove(path);
        }
    } catch (const std::exception&) {  // unreadable, too large or newer: a miss
    }
    return std::nullopt;
}

std::optional<Entry> Store::load(const Key& key) const noexcept {
    for (const Folder& folder : folders_) {
        if (std::optional<Entry> entry = load_from(folder, key)) return entry;
    }
    return std::nullopt;
}

std::optional<Recipe> Store::load_recipe(const Key& key) const noexcept {
    try {
        const auto bytes = own_ ? own_->read(own_->path(key, Item::recipe)) : std::nullopt;
        if (bytes) return Recipe::from_bytes(*bytes, key);
    } catch (const std::exception&) {  // the next miss writes it again
    }
    return std::nullopt;
}

void Store::save(const fs::path& path, std::string_view bytes, Folder::Readers readers) const {
    if (!writable_) return;
    if (bytes.size() > settings.max_size / 10 * 9)
        throw std::runtime_error("it is too large for CLCACHE_MAX_SIZE");
    with_room(*own_, bytes.size(), [&] { own_->put(path, bytes, readers); });
    grew(bytes.size());
}

void Store::save(Entry entry) const {
    if (!writable_) return;
    if (!settings.record || settings.shared) entry.forget_source();
    if (settings.published || settings.shared) entry.hide_variables();
    const fs::path path = own_->path(entry.key, Item::entry);
    if (const auto file = own_->open(path)) {
        std::string start(frame_header_size, '\0');
        if (!read_frame_header(file->read(0, start)) && file->status().size <= max_frame_size &&
            is_newer(file->read_all(max_frame_size)))
            throw NewerFormat();
    }
    save(path, entry.to_bytes(), Folder::Readers::as_the_folder);
}

void Store::save(const Key& key, const Recipe& recipe, uint64_t build_micros) const {
    if (writable_)
        save(own_->path(key, Item::recipe), recipe.to_bytes(key, build_micros),
             Folder::Readers::owner_only);
}

bool Store::is_marked(const Key& key, Item mark) const {
    try {
        const auto status = own_ ? os::status(own_->path(key, mark)) : std::nullopt;
        return status && status->age() < 24h * 30;
    } catch (const std::system_error&) {
        return false;
    }
}

void Store::mark(const Key& key, Item mark) const {
    if (!writable_) return;
    own_->append_to(own_->path(key, mark));
    os::touch(own_->path(key, mark));
}

void Store::count(Outcome outcome, Reason reason, const Key& key, uint64_t saved_micros) const try {
    if (writable_) grew(journal::append(*own_, outcome, reason, key, saved_micros));
} catch (const std::exception&) {  // a lost count harms no build
}

void Store::count(RemoteEvent event) const {
    count(journal::remote_mark, static_cast<Reason>(event), {}, 0);
}

void Store::grew(uint64_t bytes) const {
    if (writable_ && bytes > 0) account(*own_, bytes, settings.max_size);
}

void Store::log(std::string_view line) const noexcept {
    try {
        const std::string text = std::format("clcache[{}]: {}\n", os::process_id(), line);
        if (settings.log == "stderr") {
            std::fputs(text.c_str(), stderr);
        } else if (!settings.log.empty() && !os::would_intrude(settings.log)) {
            os::File::append_to(settings.log, os::Permissions::user_only()).write(text);
        }
    } catch (const std::exception&) {  // there is nowhere left to say so
    }
}

driver::Target Store::identify(cl_device_id device) const {
    return driver::identify(device, std::bind_front(&Store::remember, this));
}

std::string Store::remember(const Digest& subject,
                            const std::function<std::string()>& compute) const {
    for (const Folder& folder : folders_) {
        try {
            if (const auto bytes = folder.read(folder.drivers() / hex(subject))) {
                return std::string(read_frame(*bytes, Kind::driver, subject, 1).sections[0]);
            }
        } catch (const std::exception&) {  // compute it again
        }
    }
    std::string value = compute();
    try {
        if (writable_)
            save(own_->drivers() / hex(subject), write_frame({Kind::driver, subject, 0}, {value}),
                 Folder::Readers::as_the_folder);
    } catch (const std::exception&) {  // then the next process computes it too
    }
    return value;
}

}  // namespace clcache
