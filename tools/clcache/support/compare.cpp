#include "support/compare.hpp"

#include <algorithm>
#include <format>
#include <functional>
#include <ranges>
#include <unordered_map>

#include "key/options.hpp"
#include "support/select.hpp"
#include "util/text.hpp"

namespace clcache::cli {
namespace {

using Values = std::map<std::string, std::string>;
using Pieces = std::vector<std::string_view>;

/// The part of a key that says where each header was found. It changes along with most others.
constexpr std::string_view header_search = "search for headers";

Pieces lines_of(std::string_view text) {
    Pieces lines;
    for (size_t end = 0; !text.empty(); text.remove_prefix(std::min(end + 1, text.size()))) {
        end = std::min(text.find('\n'), text.size());
        lines.push_back(text.substr(0, end > 0 && text[end - 1] == '\r' ? end - 1 : end));
    }
    return lines;
}

/// The pieces that each side has more often than the other. Linear, unlike a true diff.
std::vector<std::string> unmatched(const Pieces& first, const Pieces& second, bool numbered) {
    constexpr size_t most = 12;
    std::vector<std::string> shown;
    const auto add_side = [&](const Pieces& own, const Pieces& other, char sign) {
        std::unordered_map<std::string_view, size_t> available;
        for (const std::string_view piece : other) ++available[piece];
        size_t count = 0;
        for (size_t i = 0; i < own.size(); ++i) {
            if (size_t& left = available[own[i]]; left > 0) {
                --left;
            } else if (++count <= most) {
                shown.push_back(std::format("{} {}{:.160}", sign,
                                            numbered ? std::to_string(i + 1) + ": " : "", own[i]));
            }
        }
        if (count > most) shown.push_back(std::format("{} and {} more", sign, count - most));
    };
    add_side(first, second, '-');
    add_side(second, first, '+');
    if (shown.empty() && first != second) shown.emplace_back("  the same, in another order");
    return shown;
}

/// The path of an -I folder is rarely in the key, so it is blamed only if no other option differs.
std::vector<std::string> compare_options(const std::string& first, const std::string& second) {
    const std::vector<std::string> our_list = list_options(first);
    const std::vector<std::string> their_list = list_options(second);
    Pieces ours(our_list.begin(), our_list.end());
    Pieces theirs(their_list.begin(), their_list.end());
    const auto is_folder = [](std::string_view option) { return option.starts_with("-I"); };
    const auto others = std::views::filter(std::not_fn(is_folder));
    if (!std::ranges::equal(ours | others, theirs | others)) {
        std::erase_if(ours, is_folder);
        std::erase_if(theirs, is_folder);
    }
    return unmatched(ours, theirs, /*numbered=*/false);
}

struct Side {
    Values parts;
    Values texts;  ///< by the part's label, where a recipe has them

    Side(const Entry& entry, const Store* recipes) {
        const std::optional<Recipe> recipe =
            recipes != nullptr ? recipes->load_recipe(entry.key) : std::nullopt;
        size_t header = 0;
        for (auto [label, value] : entry.key_parts.unpack()) {
            while (parts.contains(label)) label += " (another)";
            parts[label] = value;
            if (recipe && label.starts_with("header ") && header < recipe->headers.size())
                texts[label] = recipe->headers[header++].text;
        }
        if (recipe && recipe->request.kind == CodeKind::source) {
            texts["source"] = *recipe->request.code;
            for (const NamedText& embedded : recipe->request.embedded_headers)
                texts["source"] += '\n' + embedded.text;
        }
        const driver::Device& device = entry.description.device;
        parts["device"] = std::format("{} (features {:.8})", device.name, hex(device.hardware));
        parts["driver"] = std::format("{} {} (identity {:.16})", device.platform,
                                      device.driver_version, hex(device.driver));
    }
};

/// Calls `visit` with each label whose value differs, and the two values, of which one may be null.
void for_each_change(const Values& first, const Values& second, auto visit) {
    for (const auto& [label, value] : first) {
        const auto other = second.find(label);
        if (other == second.end() || other->second != value)
            visit(label, &value, other != second.end() ? &other->second : nullptr);
    }
    for (const auto& [label, value] : second) {
        if (!first.contains(label)) visit(label, nullptr, &value);
    }
}

std::vector<std::string> both(const std::string* first, const std::string* second,
                              bool values = true) {
    const auto word = [&](const std::string* value) {
        return value == nullptr ? "(none)" : values ? show_variable(*value) : "(present)";
    };
    return {"- " + word(first), "+ " + word(second)};
}

Values results_of(const Entry& entry) {
    Values results = {{"build time", show_duration(entry.build_micros)}};
    for (const KernelAnswers& kernel : entry.kernels.unpack()) {
        const auto number = [&](cl_uint query) {
            return kernel.work_group_info(query).as<uint64_t>();
        };
        results["kernel " + kernel.name] =
            std::format("private memory {} B, local memory {} B, work-groups of up to {}",
                        number(CL_KERNEL_PRIVATE_MEM_SIZE), number(CL_KERNEL_LOCAL_MEM_SIZE),
                        number(CL_KERNEL_WORK_GROUP_SIZE));
    }
    return results;
}

}  // namespace

std::vector<Difference> compare_inputs(const Entry& first, const Entry& second,
                                       const Store* recipes) {
    Side ours(first, recipes);
    Side theirs(second, recipes);
    for (auto& [label, value] : ours.parts) {  // a hidden value can still be told to be the same
        const auto other = theirs.parts.find(label);
        if (other != theirs.parts.end() && hidden_value(value) == hidden_value(other->second))
            value = other->second;
    }
    std::vector<Difference> found;
    for_each_change(
        ours.parts, theirs.parts,
        [&](const std::string& label, const std::string* before, const std::string* after) {
            std::vector<std::string>& lines = found.emplace_back(Difference{label, {}}).lines;
            if (label == "options") {
                lines = compare_options(first.description.options, second.description.options);
            } else if (label == "device" || label == "driver" || label.contains("variable ")) {
                lines = both(before, after);
            } else if (before == nullptr || after == nullptr) {
                lines = both(before, after, /*values=*/false);
            } else if (ours.texts.contains(label) && theirs.texts.contains(label)) {
                lines = unmatched(lines_of(ours.texts.at(label)), lines_of(theirs.texts.at(label)),
                                  /*numbered=*/true);
            } else {
                found.back().lacks_text =
                    ours.texts.contains(label) != theirs.texts.contains(label);
            }
        });
    if (found.size() > 1)
        std::erase_if(found, [](const Difference& item) { return item.what == header_search; });
    if (found.empty() && first.key != second.key) found.push_back({"inputs of the link", {}});
    return found;
}

std::vector<Difference> compare_results(const Entry& first, const Entry& second) {
    std::vector<Difference> found;
    for_each_change(
        results_of(first), results_of(second),
        [&](const std::string& label, const std::string* before, const std::string* after) {
            found.push_back({label, both(before, after)});
        });
    return found;
}

std::vector<std::string> list_definitions(const Entry& entry, const Store& recipes) {
    constexpr std::string_view variable = "variable ";
    constexpr std::string_view directive = "#define ";
    const Side side(entry, &recipes);
    std::vector<std::string> definitions = list_options(entry.description.options);
    for (const auto& [label, value] : side.parts) {
        if (label.starts_with(variable))
            definitions.push_back(label.substr(variable.size()) + '=' + show_variable(value));
    }
    for (const auto& [label, text] : side.texts) {
        for (const std::string_view line : lines_of(text)) {
            if (!trimmed(line).starts_with(directive)) continue;
            const std::string_view macro = trimmed(trimmed(line).substr(directive.size()));
            const size_t end = std::min(macro.find_first_of(" \t"), macro.size());
            definitions.push_back(std::format("{}{}{}", macro.substr(0, end),
                                              end < macro.size() ? "=" : "",
                                              trimmed(macro.substr(end))));
        }
    }
    return definitions;
}

std::vector<std::string> list_hashes(const Entry& entry) {
    constexpr std::string_view header = "header ";
    std::vector<std::string> hashes;
    for (const auto& [label, value] : Side(entry, nullptr).parts) {
        if (label == header_search) continue;
        hashes.push_back(std::format("{}:{:.6}",
                                     label.substr(label.starts_with(header) ? header.size() : 0),
                                     hex(sha256(value))));
    }
    return hashes;
}

}  // namespace clcache::cli
