#include <nlohmann/json.hpp>

#include <format>

#include "commands/commands.hpp"
#include "os/process.hpp"
#include "store/compress.hpp"

namespace clcache::cli {
namespace {

/// To a file or pipe the bytes as they are, so that they can be built; to a terminal, harmless.
void print_content(const std::string& bytes, bool text) {
    if (!os::terminal_width(stdout)) {
        std::fwrite(bytes.data(), 1, bytes.size(), stdout);
    } else if (text) {
        print_line(bytes);
    } else {
        throw BadInput("that is binary data: send it to a file, with > FILE");
    }
}

Json describe(const Entry& entry, const Row& row, const std::optional<Recipe>& recipe) {
    Json facts = to_json(row);
    facts["options"] = entry.description.options;
    facts["driver_library"] = entry.description.device.library;
    facts["driver_identity"] = row.driver;
    facts["binary_size"] = unpacked_size(entry.binary.bytes);
    facts["recipe"] = recipe.has_value();
    facts["headers"] = Json::array();
    facts["variables"] = Json::object();
    for (const auto& [label, value] : entry.key_parts.unpack()) {
        if (label.starts_with("variable "))
            facts["variables"][label.substr(label.find(' ') + 1)] = show_variable(value);
        if (label.starts_with("header "))
            facts["headers"].push_back(label.substr(label.find(' ') + 1));
    }
    facts["log"] = entry.description.answers.log.text();
    return facts;
}

void print_facts(const Json& facts, const Row& row) {
    const auto line = [](std::string_view label, const std::string& value) {
        if (!value.empty()) print_labelled(std::format("{:<13}", label), 13, printable(value));
    };
    line("Key", hex(row.key));
    line("Kernels", join(split(row.kernels, ";"), ", "));
    line("Application", row.application);
    line("Step", facts["step"]);
    line("Options", facts["options"]);
    for (const Json& header : facts["headers"]) line("Header", header);
    for (const auto& [name, value] : facts["variables"].items())
        line("Variable", name + '=' + value.get<std::string>());
    line("Device", row.device);
    line("Driver",
         std::format("{} {} (identity {})", row.platform, row.driver_version, row.driver));
    line("Library", facts["driver_library"]);
    line("Build time", show_duration(static_cast<uint64_t>(row.build_micros)));
    line("Binary", show_size(facts["binary_size"]) + (row.native != 0 ? ", and native code" : "") +
                       (row.shapes > 0 ? ", with " + counted(static_cast<uint64_t>(row.shapes),
                                                             "work-group size")
                                       : ""));
    line("Folder", facts["folder"]);
    line("Size",
         show_size(row.size) + (facts["recipe"] ? ", with its recipe" : ", without a recipe"));
    line("Use", std::format("made {}, {}, last used {}", show_age(row.created),
                            counted(row.hits, "hit"), show_age(row.last_used)));
    const std::string log = facts["log"];
    if (log.find_first_not_of(" \n") != std::string::npos)
        print_line("\nBuild log:\n" + log.substr(0, log.find_last_not_of('\n') + 1));
}

}  // namespace

int show(const Settings& settings, const Arguments& arguments) {
    const Store store(settings);
    const Row row = find_one(visible_entries(store), arguments.filter.keys.at(0));
    const Entry entry = read_entry(row);
    const std::optional<Recipe> recipe = store.load_recipe(row.key);
    if (arguments.source) {
        if (!recipe)
            throw std::runtime_error(
                "this entry has no recipe: its source was not recorded or not imported");
        if (recipe->request.step == Step::link)
            throw std::runtime_error("this entry is a link, which has no source of its own");
        print_content(*recipe->request.code, recipe->request.kind == CodeKind::source);
    } else if (arguments.native) {
        if (entry.native.empty())
            throw std::runtime_error("this entry has no native code apart from its binary");
        print_content(entry.native.unpack(), /*text=*/false);
    } else if (arguments.binary) {
        print_content(entry.binary.unpack(), /*text=*/false);
    } else if (arguments.json) {
        print_json(describe(entry, row, recipe));
    } else {
        print_facts(describe(entry, row, recipe), row);
    }
    return 0;
}

}  // namespace clcache::cli
