// Applications build the same programs in much the same order at each start. That order says what
// to fetch or build ahead. It is only ever a hint, as each build computes its own key.
#pragma once

#include <set>

#include "store/store.hpp"

namespace clcache {

/// The builds of one run of an application, in the order in which they ended.
struct Sequence {
    struct Build {
        Key key{};
        Checksum program{};  ///< the same under every driver
        Checksum device{};   ///< stands for the kind of device, its driver and that one's variables
        uint64_t build_micros = 0;
        static void fields(auto& self, auto& visit) {
            visit(self.key, self.program, self.device, self.build_micros);
        }
    };
    static constexpr size_t max_builds = 1024;

    std::vector<Build> builds;

    /// Whether it has every key that the other has.
    bool covers(const Sequence& other) const;
    Sequence for_device(const Checksum& device) const;
    /// The builds after the one at `place`, and then those before it, as the order may vary.
    Sequence rest_after(size_t place) const;

    static void fields(auto& self, auto& visit) { visit(self.builds); }
};

/// The last few different sequences of one application, newest first.
struct Sequences {
    static constexpr size_t max_count = 8;

    std::vector<Sequence> list;

    /// Whether one of them covers it. One of a single build has no order to keep.
    bool has(const Sequence& sequence) const;
    /// Returns false if that changed nothing.
    bool add(Sequence sequence);
    std::set<Checksum> devices() const;

    std::string to_bytes(const Key& name) const;
    /// Has none if the bytes are damaged, too many or of a newer format.
    static Sequences from_bytes(std::string_view bytes, const Key& name);

    /// What this process's application has its sequences stored under.
    static const Key& own_name();
    static std::vector<Key> names(const Folder& folder);
    static fs::path path(const Folder& folder, const Key& name);
    /// Has none after any failure.
    static Sequences load(const Store& store, const Key& name) noexcept;
};

}  // namespace clcache
