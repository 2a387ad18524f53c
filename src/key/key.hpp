// The key: SHA-256 over everything that decides a build's result. What cannot be proved equal is
// a miss, and what cannot be keyed is built uncached.
#pragma once

#include <span>

#include "driver/device.hpp"
#include "key/scan.hpp"

namespace clcache {

/// Part of every key and of every stored file.
constexpr uint64_t format_version = 1;

/// What a request gives the compiler under one driver, as of now.
struct Inputs {
    /// One labelled value for each ingredient, so that two keys can be compared.
    std::vector<NamedText> parts;
    Options options;
    Scan scan;
    os::Environment variables;   ///< the driver's
    std::string driver_options;  ///< those that its variables add
    /// The driver's variables changed while this process ran, so no other can repeat the build.
    bool variables_changed = false;

    Digest digest() const;
    /// Whether nothing was edited between two readings, not even for a moment.
    bool same_as(const Inputs& other) const;
};

/// SHA-256 of megabytes of IR would take a third as long as the rest of a hit.
Checksum checksum_of_binary(std::string_view binary);

using ScanFunction = std::function<Scan(const Request&, const Options&, const SearchPlaces&)>;

/// A driver may read a variable at its start or at a build, so both `at_start` and the present
/// environment count. Throws Uncacheable.
Inputs read_inputs(const Request& request, const driver::Traits& traits,
                   const os::Environment& at_start, const ScanFunction& scan_with = scan);

driver::BuildKind kind_of(const Request& request, const Options& options);
/// Throws Uncacheable unless the driver's binary is known to stand in for such a build.
void require_faithful_binary(const Request& request, const Options& options,
                             const driver::Target& target);

/// What to add to the options of a build that will be stored, where the driver's own cache might
/// answer it with the result of another. Usually empty.
std::string make_salt(const driver::Traits& traits, const Inputs& inputs);

/// `linked` holds the keys, for the same device, of a link's inputs.
Key make_key(const Inputs& inputs, const driver::Device& device, std::span<const Key> linked);

/// The two halves of a key, for an application's sequences: what the application asks for, whatever
/// the driver, and what it is built for.
Checksum program_id(const Request& request, const Inputs& inputs);
Checksum device_id(const Inputs& inputs, const driver::Device& device);

}  // namespace clcache
