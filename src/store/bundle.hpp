// Entries and recipes in one file. In the notation of util/archive.hpp:
//
//   bundle := "clcache bundle\0\0" number(version) text(frame)* number(0) checksum
//
// The checksum is over the checksums that end the frames, so nothing can be lost unseen.
#pragma once

#include <functional>

#include "os/file.hpp"
#include "store/frame.hpp"

namespace clcache {

/// Writes beside the target, which only `finish` replaces.
class BundleWriter : NonCopyable {
public:
    BundleWriter(fs::path path, bool holds_sources);
    ~BundleWriter();

    void add(std::string_view frame);
    /// Returns the bundle's size.
    uint64_t finish();

private:
    fs::path path_;
    fs::path temporary_;
    os::File file_;
    std::string sums_;
};

bool starts_as_bundle(const fs::path& path);

/// Visits each frame, unchecked but for its header. Throws Damaged or NewerFormat, perhaps only
/// at the end: read a bundle through once before acting on it.
void read_bundle(const os::File& file,
                 const std::function<void(const FrameHeader&, std::string_view frame)>& visit);

}  // namespace clcache
