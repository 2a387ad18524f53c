#include "support/build_specs.hpp"

#include <charconv>
#include <format>

#include "config/toml.hpp"
#include "key/lexer.hpp"
#include "util/text.hpp"

namespace clcache::cli {
namespace {

struct Axis {
    std::string name;
    std::vector<std::string> values;
};

struct Group {
    std::vector<fs::path> files;
    std::string options;
    std::vector<Axis> axes;
    fs::path working_folder;
    std::vector<std::string> devices;
    std::vector<std::string> work_group_sizes;
};

std::string joined(const std::string& first, const std::string& second) {
    return first.empty() || second.empty() ? first + second : first + ' ' + second;
}

Axis make_axis(std::string_view name, std::vector<std::string> values, const std::string& place) {
    if (name.empty() || leading_word(name) != name || values.empty()) {
        throw BadInput(place + ": expected a macro's name and its values, such as TILE=8,16,32");
    }
    for (const std::string& value : values) {
        if (value.empty() || value.find_first_of(" \t\r\n") != std::string::npos) {
            throw BadInput(place + ": a value is empty or holds a space");
        }
    }
    return {std::string(name), std::move(values)};
}

Axis parse_axis(const std::string& text) {
    const size_t equals = std::min(text.find('='), text.size());
    std::vector<std::string> values;
    for_each_piece(std::string_view(text).substr(std::min(equals + 1, text.size())), ",",
                   [&](std::string_view value) { values.emplace_back(trimmed(value)); });
    return make_axis(trimmed(std::string_view(text).substr(0, equals)), std::move(values),
                     "--vary " + text);
}

bool has_extension(const fs::path& path, std::string_view choices) {
    return matches_any(choices, lower(path.extension().string()));
}

std::vector<fs::path> files_at(const fs::path& path, const std::string& place) {
    const std::optional<os::FileInfo> status = os::status(path);
    if (!status) throw BadInput(place + path.string() + ": no such file or folder");
    if (status->regular) return {path};
    if (!status->folder) throw BadInput(place + path.string() + " is neither a file nor a folder");
    std::vector<fs::path> files;
    for (const auto& item : fs::recursive_directory_iterator(path)) {
        const bool hidden = item.path().filename().string().starts_with('.');
        if (!hidden && has_extension(item.path(), ".cl .ocl .clcpp .spv") &&
            item.is_regular_file()) {
            files.push_back(item.path());
        }
    }
    if (files.empty()) throw BadInput(place + path.string() + " holds no .cl or .spv file");
    std::ranges::sort(files);
    return files;
}

/// Each is written as 64, "16x16" or [16, 16].
void read_sizes(const toml::node& node, std::vector<std::string>& sizes) {
    if (!node.is_array())
        throw BadInput(place_of(node.source()) + ": expected a list, such as [64, \"16x16\"]");
    for (const toml::node& item : *node.as_array())
        parse_local_size(sizes.emplace_back(join(texts_of(item), "x")), place_of(item.source()));
}

void read_axes(const toml::node& node, std::vector<Axis>& axes) {
    if (!node.is_table())
        throw BadInput(place_of(node.source()) +
                       ": expected a table, such as vary = { TILE = [8, 16] }");
    std::map<toml::source_position, Axis> as_written;  // a TOML table sorts its keys
    for (const auto& [name, values] : *node.as_table())
        as_written[values.source().begin] =
            make_axis(name.str(), texts_of(values), place_of(values.source()));
    for (const auto& item : as_written) axes.push_back(item.second);
}

Group read_group(const fs::path& manifest, const toml::table& table, Group group,
                 std::string_view allowed) {
    for (const auto& [key, value] : table) {
        const std::string_view name = key.str();
        const std::string place = place_of(value.source()) + ": ";
        if (!matches_any(allowed, name))
            throw BadInput(
                std::format("{}unknown key `{}`; here there may be: {}", place, name, allowed));
        if (name == "vary") read_axes(value, group.axes);
        if (name == "devices") group.devices = texts_of(value);
        if (name == "work_group_sizes") read_sizes(value, group.work_group_sizes);
        if (name == "options") group.options = joined(group.options, join(texts_of(value), " "));
        if (!name.starts_with("file")) continue;
        for (const std::string& path : texts_of(value)) {
            if (path.empty()) throw BadInput(place + "the file's name is empty");
            group.files.append_range(files_at(manifest.parent_path() / path, place));
        }
    }
    return group;
}

std::vector<Group> read_manifest(const fs::path& path) {
    if (!fs::is_regular_file(path)) throw BadInput(path.string() + ": no such file");
    const toml::table top = read_toml(path, /*limit_mib=*/16);
    const Group common = read_group(path, top, {.working_folder = os::absolute(path).parent_path()},
                                    "options vary devices work_group_sizes program");
    if (!top["program"].is_array_of_tables())
        throw BadInput(path.string() + ": expected one or more [[program]] tables");
    std::vector<Group> groups;
    for (const toml::node& program : *top["program"].as_array()) {
        groups.push_back(read_group(path, *program.as_table(), common,
                                    "file files options vary devices work_group_sizes"));
        if (groups.back().files.empty())
            throw BadInput(place_of(program.source()) + ": this program has no `file`");
    }
    return groups;
}

void expand(const Group& group, std::vector<BuildSpec>& targets) {
    std::vector<std::string> grid = {group.options};
    for (const Axis& axis : group.axes) {
        if (grid.size() * axis.values.size() > max_builds)
            throw BadInput("the grid has over 100,000 builds");
        std::vector<std::string> wider;
        for (const std::string& options : grid) {
            for (const std::string& value : axis.values)
                wider.push_back(joined(options, "-D" + axis.name + '=' + value));
        }
        grid = std::move(wider);
    }
    if (targets.size() + grid.size() * group.files.size() > max_builds)
        throw BadInput("that is over 100,000 builds");
    for (const fs::path& file : group.files) {
        for (const std::string& options : grid)
            targets.push_back({file.string(), options, group.working_folder.string(), group.devices,
                               group.work_group_sizes});
    }
}

}  // namespace

std::string_view ir_format_of(const fs::path& file, std::string_view content) {
    // OpenCL C may hold the words that mark the one format that is text.
    const bool is_text = !content.substr(0, 64).contains('\0');
    return is_text && !has_extension(file, driver::ir_extensions) ? "" : driver::ir_format(content);
}

driver::LocalSize parse_local_size(const std::string& text, const std::string& place) {
    driver::LocalSize size = {1, 1, 1};
    const std::vector<std::string> parts = split(lower(text), "x");
    bool valid = parts.size() <= size.size() &&
                 std::ranges::count(lower(text), 'x') + 1 == std::ssize(parts);
    for (size_t i = 0; valid && i < parts.size(); ++i) {
        const std::string_view digits = trimmed(parts[i]);
        const char* last = digits.data() + digits.size();
        const auto [end, error] = std::from_chars(digits.data(), last, size[i]);
        valid = error == std::errc() && end == last && size[i] > 0 && size[i] <= 65536;
    }
    if (!valid)
        throw BadInput(place + ": \"" + text + "\" is not a local size such as 64 or 16x16");
    return size;
}

std::vector<BuildSpec> find_builds(const std::vector<std::string>& paths,
                                   const std::string& options, const std::vector<std::string>& vary,
                                   const std::vector<std::string>& work_group_sizes) {
    for (const std::string& size : work_group_sizes) parse_local_size(size);
    std::vector<Axis> axes;
    std::ranges::transform(vary, std::back_inserter(axes), parse_axis);
    std::vector<BuildSpec> targets;
    for (const std::string& path : paths) {
        std::vector<Group> groups;
        if (has_extension(path, ".toml")) {
            groups = read_manifest(path);
        } else {
            groups.push_back({.files = files_at(path, ""), .working_folder = fs::current_path()});
        }
        for (Group& group : groups) {
            group.options = joined(group.options, options);
            group.axes.append_range(axes);
            group.work_group_sizes.append_range(work_group_sizes);
            expand(group, targets);
        }
    }
    return targets;
}

}  // namespace clcache::cli
