#include "support/variants.hpp"

#include <set>
#include <unordered_map>

#include "key/options.hpp"
#include "support/compare.hpp"
#include "support/select.hpp"

namespace clcache::cli {
namespace {

/// Where to look for differences. A later place counts only for rows that the earlier ones leave
/// alike, and all but the first mean reading the entries.
enum class Depth { options, definitions, hashes };

class Labeller {
public:
    Labeller(const Store& store, const std::vector<Row>& rows)
        : labels(rows.size()), store_(store), rows_(rows) {}

    /// `alike` holds places in the rows.
    void tell_apart(const std::vector<size_t>& alike, Depth depth) {
        if (alike.size() < 2) return;
        if (depth != Depth::options && !may_read(alike)) return;
        std::vector<std::vector<std::string>> inputs;
        std::unordered_map<std::string, size_t> rows_with;
        for (const size_t i : alike) {
            inputs.push_back(inputs_of(rows_[i], depth));
            for (const std::string& input : std::set(inputs.back().begin(), inputs.back().end()))
                ++rows_with[input];
        }
        std::map<std::string, std::vector<size_t>> still_alike;
        for (size_t n = 0; n < alike.size(); ++n) {
            std::string& label = labels[alike[n]];
            for (const std::string& input : inputs[n]) {
                if (rows_with[input] < alike.size()) label += (label.empty() ? "" : " ") + input;
            }
            still_alike[label].push_back(alike[n]);
        }
        if (depth == Depth::hashes) return;
        for (const auto& [label, places] : still_alike)
            tell_apart(places, depth == Depth::options ? Depth::definitions : Depth::hashes);
    }

    std::vector<std::string> labels;

private:
    /// A listing must stay quick, however large the cache is.
    bool may_read(const std::vector<size_t>& places) {
        constexpr uint64_t least_cost = 16 << 10;
        uint64_t cost = 0;
        for (const size_t i : places) cost += std::max(rows_[i].size, least_cost);
        if (cost > bytes_left_) return false;
        bytes_left_ -= cost;
        return true;
    }

    std::vector<std::string> inputs_of(const Row& row, Depth depth) const try {
        if (depth == Depth::options) {
            std::vector<std::string> inputs = list_options(row.options);
            if (row.options.size() == Row::longest_options && !inputs.empty())
                inputs.pop_back();  // it may be cut short
            inputs.push_back("driver:" + row.driver_version);
            return inputs;
        }
        if (row.folder == nullptr) return {};
        return depth == Depth::definitions ? list_definitions(read_entry(row), store_)
                                           : list_hashes(read_entry(row));
    } catch (const std::runtime_error&) {  // the entry was removed or damaged since it was listed
        return {};
    }

    const Store& store_;
    const std::vector<Row>& rows_;
    uint64_t bytes_left_ = 32 << 20;
};

}  // namespace

std::vector<std::string> variant_labels(const Store& store, const std::vector<Row>& rows) {
    using Program = std::tuple<std::string_view, std::string_view, std::string_view, int64_t>;
    std::map<Program, std::vector<size_t>> variants;
    for (size_t i = 0; i < rows.size(); ++i)
        variants[{rows[i].application, rows[i].kernels, rows[i].device, rows[i].step}].push_back(i);
    Labeller labeller(store, rows);
    for (const auto& [program, places] : variants) labeller.tell_apart(places, Depth::options);
    return std::move(labeller.labels);
}

}  // namespace clcache::cli
