#include "support/build_specs.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <charconv>

#include "key/lexer.hpp"
#include "support/usage_error.hpp"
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
        throw UsageError(place + ": expected a macro's name and its values, such as TILE=8,16,32");
    }
    for (const std::string& value : values) {
        if (value.empty() || value.find_first_of(" \t\r\n") != std::string::npos) {
            throw UsageError(place + ": a value is empty or holds a space");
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
    if (!status) throw UsageError(place + path.string() + ": no such file or folder");
    if (status->regular) return {path};
    if (!status->folder)
        throw UsageError(place + path.string() + " is neither a file nor a folder");
    std::vector<fs::path> files;
    for (const auto& item : fs::recursive_directory_iterator(path)) {
        const bool hidden = item.path().filename().string().starts_with('.');
        if (!hidden && has_extension(item.path(), ".cl .ocl .clcpp .spv") &&
            item.is_regular_file()) {
            files.push_back(item.path());
        }
    }
    if (files.empty()) throw UsageError(place + path.string() + " holds no .cl or .spv file");
    std::sort(files.begin(), files.end());
    return files;
}

class Manifest {
public:
    explicit Manifest(fs::path path)
        : path_(std::move(path)), folder_(fs::absolute(path_).parent_path()) {}

    std::vector<Group> read() const {
        constexpr uint64_t limit = 16 << 20;
        const std::optional<os::FileInfo> status = os::status(path_);
        if (!status || !status->regular) throw UsageError(path_.string() + ": no such file");
        if (status->size > limit) throw UsageError(path_.string() + " is over 16 MiB");
        const std::string text = os::read_file(path_, limit).value_or("");
        if (has(text, '\0'))
            throw UsageError(path_.string() + " is not UTF-8 text: was it saved as UTF-16?");
        toml::table top;
        try {
            top = toml::parse(text);
        } catch (const toml::parse_error& error) {
            throw UsageError(fmt::format("{}:{}: {}", path_.string(), error.source().begin.line,
                                         error.description()));
        }
        const Group common = read_group(top, {.working_folder = folder_},
                                        "options vary devices work_group_sizes program");
        const toml::array* programs = top["program"].as_array();
        if (programs == nullptr || !programs->is_array_of_tables()) {
            throw UsageError(path_.string() + ": expected one or more [[program]] tables");
        }
        std::vector<Group> groups;
        for (const toml::node& program : *programs) {
            groups.push_back(read_group(*program.as_table(), common,
                                        "file files options vary devices work_group_sizes"));
            if (groups.back().files.empty())
                throw UsageError(place(program) + ": this program has no `file`");
        }
        return groups;
    }

private:
    std::string place(const toml::node& node) const {
        return fmt::format("{}:{}", path_.string(), node.source().begin.line);
    }

    /// One value, or a list of them.
    std::vector<std::string> texts(const toml::node& node) const {
        if (const auto* text = node.as_string()) return {text->get()};
        if (const auto* number = node.as_integer()) return {std::to_string(number->get())};
        const auto* list = node.as_array();
        if (list == nullptr)
            throw UsageError(place(node) + ": expected a whole number or text in quotes");
        std::vector<std::string> all;
        for (const toml::node& item : *list) {
            for (std::string& text : texts(item)) all.push_back(std::move(text));
        }
        return all;
    }

    /// Each is written as 64, "16x16" or [16, 16].
    std::vector<std::string> sizes(const toml::node& node) const {
        if (!node.is_array())
            throw UsageError(place(node) + ": expected a list, such as [64, \"16x16\"]");
        std::vector<std::string> all;
        for (const toml::node& item : *node.as_array())
            parse_local_size(all.emplace_back(fmt::format("{}", fmt::join(texts(item), "x"))),
                             place(item));
        return all;
    }

    void read_axes(const toml::node& node, std::vector<Axis>& axes) const {
        if (!node.is_table())
            throw UsageError(place(node) + ": expected a table, such as vary = { TILE = [8, 16] }");
        std::map<toml::source_position, Axis> as_written;  // a TOML table sorts its keys
        for (const auto& [name, values] : *node.as_table()) {
            as_written[values.source().begin] = make_axis(name.str(), texts(values), place(values));
        }
        for (const auto& item : as_written) axes.push_back(item.second);
    }

    Group read_group(const toml::table& table, Group group, std::string_view allowed) const {
        for (const auto& [key, value] : table) {
            const std::string_view name = key.str();
            if (!matches_any(allowed, name)) {
                throw UsageError(fmt::format("{}: unknown key `{}`; here there may be: {}",
                                             place(value), name, allowed));
            }
            if (name == "vary") read_axes(value, group.axes);
            if (name == "devices") group.devices = texts(value);
            for (const std::string& size :
                 name == "work_group_sizes" ? sizes(value) : std::vector<std::string>())
                group.work_group_sizes.push_back(size);
            if (name == "options")
                group.options =
                    joined(group.options, fmt::format("{}", fmt::join(texts(value), " ")));
            for (const std::string& path :
                 name.starts_with("file") ? texts(value) : std::vector<std::string>()) {
                if (path.empty()) throw UsageError(place(value) + ": the file's name is empty");
                for (fs::path& file : files_at(path_.parent_path() / path, place(value) + ": ")) {
                    group.files.push_back(std::move(file));
                }
            }
        }
        return group;
    }

    fs::path path_;
    fs::path folder_;
};

void expand(const Group& group, std::vector<BuildSpec>& targets) {
    std::vector<std::string> grid = {group.options};
    for (const Axis& axis : group.axes) {
        if (grid.size() * axis.values.size() > max_builds)
            throw UsageError("the grid has over 100,000 builds");
        std::vector<std::string> wider;
        for (const std::string& options : grid) {
            for (const std::string& value : axis.values)
                wider.push_back(joined(options, "-D" + axis.name + '=' + value));
        }
        grid = std::move(wider);
    }
    if (targets.size() + grid.size() * group.files.size() > max_builds)
        throw UsageError("that is over 100,000 builds");
    for (const fs::path& file : group.files) {
        for (const std::string& options : grid)
            targets.push_back({file.string(), options, group.working_folder.string(), group.devices,
                               group.work_group_sizes});
    }
}

}  // namespace

driver::LocalSize parse_local_size(const std::string& text, const std::string& place) {
    driver::LocalSize size = {1, 1, 1};
    const std::vector<std::string> parts = split(lower(text), "x");
    bool valid = parts.size() <= size.size() &&
                 std::ranges::count(lower(text), 'x') + 1 == std::ssize(parts);
    for (size_t i = 0; valid && i < parts.size(); ++i) {
        const std::string_view digits = trimmed(parts[i]);
        const auto [end, error] = std::from_chars(digits.begin(), digits.end(), size[i]);
        valid = error == std::errc() && end == digits.end() && size[i] > 0 && size[i] <= 65536;
    }
    if (!valid)
        throw UsageError(place + ": \"" + text + "\" is not a local size such as 64 or 16x16");
    return size;
}

std::vector<BuildSpec> find_builds(const std::vector<std::string>& paths,
                                   const std::string& options, const std::vector<std::string>& vary,
                                   const std::vector<std::string>& work_group_sizes) {
    for (const std::string& size : work_group_sizes) parse_local_size(size);
    std::vector<Axis> axes;
    std::transform(vary.begin(), vary.end(), std::back_inserter(axes), parse_axis);
    std::vector<BuildSpec> targets;
    for (const std::string& path : paths) {
        std::vector<Group> groups =
            has_extension(path, ".toml")
                ? Manifest(path).read()
                : std::vector<Group>{
                      {.files = files_at(path, ""), .working_folder = fs::current_path()}};
        for (Group& group : groups) {
            group.options = joined(group.options, options);
            group.axes.insert(group.axes.end(), axes.begin(), axes.end());
            std::ranges::copy(work_group_sizes, std::back_inserter(group.work_group_sizes));
            expand(group, targets);
        }
    }
    return targets;
}

}  // namespace clcache::cli
