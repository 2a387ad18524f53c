#include "key/scan_record.hpp"

#include <algorithm>
#include <set>

#include "util/archive.hpp"

namespace clcache {
namespace {

Checksum checksum_of_texts(const Request& request, uint64_t seed) {
    std::string_view code = *request.code;
    if (const std::string_view decoy = decoy_digits(request); !decoy.empty())
        code = code.substr(0, static_cast<size_t>(decoy.data() - code.data()));
    return checksum(encode(request.code->size(), checksum(code, seed), request.embedded_headers),
                    seed);
}

/// Through links, paths may come to lead to one file or folder, or cease to.
class Identities {
public:
    /// Whether the other paths lead where the first does, and no earlier call's paths did.
    bool add(const os::FileId& first, const std::vector<std::string>& paths) {
        return seen_.insert(first).second &&
               std::all_of(paths.begin() + 1, paths.end(), [&](const std::string& path) {
                   return os::status(path).value().id == first;
               });
    }

private:
    std::set<os::FileId> seen_;
};

}  // namespace

Key ScanRecord::name(const Request& request, const Options& options, const SearchPlaces& places) {
    // Another release may scan in another way.
    return sha256(encode(CLCACHE_VERSION, checksum_of_texts(request, 0), options.canonical,
                         options.normalised, options.include_folders, options.forced_includes,
                         options.definitions, options.undefined, options.debug_info, options.cxx,
                         options.comments_may_warn, places.source_folder.string(),
                         places.system_folders, places.positional));
}

ScanRecord ScanRecord::of(const Request& request, Scan scan) {
    ScanRecord record{std::move(scan), std::stoull(os::unique_name(), nullptr, 16)};
    record.checksums.push_back(checksum_of_texts(request, record.seed));
    for (const Header& header : record.scan.headers)
        record.checksums.push_back(checksum(header.text, record.seed));
    return record;
}

bool ScanRecord::confirm(const Request& request) noexcept try {
    if (checksums.at(0) != checksum_of_texts(request, seed) ||
        (!scan.decoy.empty() && scan.decoy != decoy_digits(request)))
        return false;
    Identities identities;
    uint64_t total_size = request.code->size();
    for (size_t i = 0; i < scan.headers.size(); ++i) {
        Header& header = scan.headers[i];
        const os::File file = os::File::open(header.paths.at(0)).value();
        const os::FileInfo status = file.status();
        total_size += status.size;
        if (!status.regular || total_size > max_source_size ||
            !identities.add(status.id, header.paths))
            return false;
        read_header(file, status, header);
        if (checksum(header.text, seed) != checksums.at(i + 1)) return false;
    }
    const auto is_one_folder = [&](const std::vector<std::string>& names) {
        return identities.add(os::status(names.at(0)).value().id, names);
    };
    return std::ranges::all_of(scan.folders, is_one_folder) && os::has_no_file_at(scan.absent);
} catch (const std::exception&) {  // a scan will tell what is wrong
    return false;
}

}  // namespace clcache
