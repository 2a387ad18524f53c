#include "support/recorded.hpp"

#include "support/select.hpp"
#include "util/archive.hpp"

namespace clcache::cli {
namespace {

struct Summary {
    Digest identity;  ///< the same for every device
    std::string application;
    std::string options;
    std::string_view ir_format;
};
using Summaries = std::map<Key, std::optional<Summary>>;

/// Empty if the recipe is gone.
const std::optional<Summary>& summary_of(const Store& store, const Key& key, Summaries& summaries) {
    const auto [known, fresh] = summaries.try_emplace(key);
    std::optional<Recipe> recipe = fresh ? store.load_recipe(key) : std::nullopt;
    if (!recipe) return known->second;
    for (Key& input : recipe->linked) {
        if (const auto& summary = summary_of(store, input, summaries)) input = summary->identity;
    }
    if (recipe->headers.empty()) recipe->working_folder.clear();
    return known->second = Summary{sha256(encode(*recipe, sha256(*recipe->request.code))),
                                   recipe->application, recipe->request.options,
                                   recipe->request.kind == CodeKind::binary
                                       ? driver::ir_format(*recipe->request.code)
                                       : ""};
}

}  // namespace

std::vector<Recorded> recorded_builds(const Store& store, const std::string& application) {
    Summaries summaries;
    std::vector<Recorded> builds;
    std::map<Digest, size_t> places;
    own_folder(store).for_each_item([&](const Key& key, Item item, const os::FileInfo& status) {
        if (item != Item::recipe) return;
        const auto& summary = summary_of(store, key, summaries);
        if (!summary || !mentions(summary->application, application)) return;
        const auto [place, fresh] = places.try_emplace(summary->identity, builds.size());
        if (fresh)
            builds.push_back(
                {key, summary->application, summary->options, summary->ir_format, status.modified});
        try {
            builds[place->second].shapes.append_range(
                read_entry(own_folder(store), key).description.shapes);
        } catch (const std::exception&) {  // the recipe is good without its entry
        }
    });
    std::ranges::sort(builds, {}, &Recorded::when);
    return builds;
}

}  // namespace clcache::cli
