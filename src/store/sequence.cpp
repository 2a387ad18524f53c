#include "store/sequence.hpp"

#include "store/frame.hpp"

namespace clcache {

bool Sequence::covers(const Sequence& other) const {
    std::set<Key> keys;
    for (const Build& build : builds) keys.insert(build.key);
    return std::ranges::all_of(other.builds,
                               [&](const Build& build) { return keys.contains(build.key); });
}

Sequence Sequence::for_device(const Checksum& device) const {
    Sequence part = *this;
    std::erase_if(part.builds, [&](const Build& build) { return build.device != device; });
    return part;
}

Sequence Sequence::rest_after(size_t place) const {
    Sequence rest = *this;
    std::rotate(rest.builds.begin(), rest.builds.begin() + static_cast<ptrdiff_t>(place) + 1,
                rest.builds.end());
    rest.builds.pop_back();
    return rest;
}

bool Sequences::has(const Sequence& sequence) const {
    return sequence.builds.size() < 2 ||
           std::ranges::any_of(list, [&](const Sequence& old) { return old.covers(sequence); });
}

bool Sequences::add(Sequence sequence) {
    if (has(sequence)) return false;
    std::erase_if(list, [&](const Sequence& old) { return sequence.covers(old); });
    list.insert(list.begin(), std::move(sequence));
    if (list.size() > max_count) list.pop_back();
    return true;
}

std::set<Checksum> Sequences::devices() const {
    std::set<Checksum> found;
    for (const Sequence& sequence : list) {
        for (const Sequence::Build& build : sequence.builds) found.insert(build.device);
    }
    return found;
}

std::string Sequences::to_bytes(const Key& name) const {
    return write_frame({Kind::sequences, name, 0}, {encode(list)});
}

Sequences Sequences::from_bytes(std::string_view bytes, const Key& name) {
    if (bytes.size() > (max_count + 1) * Sequence::max_builds * sizeof(Sequence::Build)) return {};
    try {
        Sequences read{
            decode<std::vector<Sequence>>(read_frame(bytes, Kind::sequences, name, 1).sections[0])};
        if (read.list.size() <= max_count) return read;
    } catch (const std::runtime_error&) {  // the next run writes them afresh
    }
    return {};
}

const Key& Sequences::own_name() {
    static const Key name = sha256(encode("sequences", os::application_name()));
    return name;
}

std::vector<Key> Sequences::names(const Folder& folder) {
    std::vector<Key> found;
    os::list(folder.sequences(), [&](std::string_view file, const os::FileInfo&) {
        if (const std::optional<Key> name = parse_digest(file)) found.push_back(*name);
    });
    return found;
}

fs::path Sequences::path(const Folder& folder, const Key& name) {
    return folder.sequences() / hex(name);
}

Sequences Sequences::load(const Store& store, const Key& name) noexcept try {
    const Folder* folder = store.own();
    return from_bytes(folder != nullptr ? folder->read(path(*folder, name)).value_or("") : "",
                      name);
} catch (const std::exception&) {
    return {};
}

}  // namespace clcache
