#include "store/unstored.hpp"

namespace clcache::unstored {

void put(const Store& store, Outcome outcome, Reason reason, const std::string& detail,
         const std::string& options) noexcept try {
    if (store.writable() == nullptr || store.settings.published || reason == Reason::opted_out)
        return;
    // The detail may quote a piece of the source.
    const Build build{outcome,
                      reason,
                      store.settings.record ? detail.substr(0, 1000) : "",
                      options,
                      os::application_name(),
                      unix_micros()};
    store.writable()->put(store.writable()->last_unstored(),
                          write_frame({Kind::unstored}, {encode(build)}),
                          Folder::Readers::owner_only);
} catch (const std::exception&) {  // `clcache explain` then tells of an earlier build
}

std::optional<Build> get(const Folder& folder) noexcept try {
    const std::string bytes = folder.read(folder.last_unstored()).value();
    return decode<Build>(read_frame(bytes, Kind::unstored, {}, 1).sections[0]);
} catch (const std::exception&) {
    return std::nullopt;
}

}  // namespace clcache::unstored
