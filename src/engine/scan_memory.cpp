#include "engine/scan_memory.hpp"

#include "os/memory.hpp"
#include "os/threads.hpp"

namespace clcache::engine {
namespace {

/// In bytes of source that take as long to scan. Below the first, reading a record would save
/// nothing; below the second, checking one takes less than starting a thread.
constexpr size_t least_to_record = size_t{16} << 10;
constexpr size_t least_for_a_thread = size_t{256} << 10;

size_t work_of(const Request& request, const Scan& scan) {
    constexpr size_t for_a_header = 8192;
    return request.code->size() + for_a_header * scan.headers.size();
}

}  // namespace

bool ScanMemory::load_record(const Key& name) try {
    const fs::path path = folder_->scans() / hex(name);
    const std::optional<os::File> file = folder_->open(path);
    if (!file) return false;
    const std::string bytes = file->read_all(max_frame_size);
    record_ = decode<ScanRecord>(read_frame(bytes, Kind::scan, name, 1).sections[0]);
    if (store_.writable() != nullptr && file->status().age() > 24h) os::touch(path);
    return true;
} catch (const std::exception&) {  // it is written afresh
    return false;
}

Scan ScanMemory::scan(const Request& request, const Options& options, const SearchPlaces& places) {
    // Over a network, the record would take longer than the scan.
    if (folder_ == nullptr || folder_->is_on_network() ||
        (request.code->size() < least_to_record && !os::search(*request.code, "include")))
        return clcache::scan(request, options, places);

    const Key name = ScanRecord::name(request, options, places);
    if (!outdated_ && load_record(name)) {
        if (work_of(request, record_.scan) >= least_for_a_thread && os::processor_count() > 1) {
            Scan likely = record_.scan;
            check_ = os::start_task([this, request] { outdated_ = !record_.confirm(request); });
            return likely;
        }
        if (record_.confirm(request)) return std::move(record_.scan);
    }
    outdated_ = false;
    Scan fresh = clcache::scan(request, options, places);
    size_t size = 0;
    for (const Header& header : fresh.headers) size += header.text.size();
    if (store_.writable() == nullptr || work_of(request, fresh) + size < least_to_record)
        return fresh;
    record_ = ScanRecord::of(request, std::move(fresh));
    try {
        store_.save(folder_->scans() / hex(name),
                    write_frame({Kind::scan, name, 0}, {encode(record_)}),
                    Folder::Readers::owner_only);
    } catch (const std::exception&) {  // then the next build scans too
    }
    return std::move(record_.scan);
}

bool ScanMemory::confirm(Scan& scan) {
    if (check_.valid()) {
        check_.get();
        if (!outdated_) scan = std::move(record_.scan);
    }
    return !outdated_;
}

}  // namespace clcache::engine
