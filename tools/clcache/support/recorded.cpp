#include "support/recorded.hpp"

#include "support/select.hpp"
#include "util/archive.hpp"

namespace clcache::cli {
namespace {

class Recipes {
public:
    struct Summary {
        Digest identity;  ///< the same for every device
        std::string application;
        std::string options;
    };

    explicit Recipes(const Store& store) : store_(store) {}

    /// Empty if the recipe is gone.
    const std::optional<Summary>& summary_of(const Key& key) {
        const auto [known, fresh] = summaries_.try_emplace(key);
        std::optional<Recipe> recipe = fresh ? store_.load_recipe(key) : std::nullopt;
        if (!recipe) return known->second;
        for (Key& input : recipe->linked) {
            if (const std::optional<Summary>& summary = summary_of(input))
                input = summary->identity;
        }
        if (recipe->headers.empty()) recipe->working_folder.clear();
        return known->second = Summary{sha256(encode(*recipe, sha256(*recipe->request.code))),
                                       recipe->application, recipe->request.options};
    }

private:
    const Store& store_;
    std::map<Key, std::optional<Summary>> summaries_;
};

}  // namespace

std::vector<Recorded> recorded_builds(const Store& store, const std::string& application) {
    Recipes recipes(store);
    std::vector<Recorded> builds;
    std::map<Digest, size_t> places;
    own_folder(store).for_each_item([&](const Key& key, Item item, const os::FileInfo& status) {
        if (item != Item::recipe) return;
        const auto& summary = recipes.summary_of(key);
        if (!summary || !mentions(summary->application, application)) return;
        const auto [place, fresh] = places.try_emplace(summary->identity, builds.size());
        if (fresh) builds.push_back({key, summary->application, summary->options, status.modified});
        try {
            std::ranges::move(read_entry(store, key).description.shapes,
                              std::back_inserter(builds[place->second].shapes));
        } catch (const std::exception&) {  // the recipe is good without its entry
        }
    });
    std::sort(builds.begin(), builds.end(),
              [](const Recorded& a, const Recorded& b) { return a.when < b.when; });
    return builds;
}

}  // namespace clcache::cli
