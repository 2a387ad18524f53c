#include "config/settings.hpp"

#include <array>
#include <format>

#include "config/spelling.hpp"
#include "config/toml.hpp"
#include "os/users.hpp"
#include "util/text.hpp"

namespace clcache {
namespace {

WorkerMode parse_worker(std::string_view text) {
    const std::string word = lower(trimmed(text));
    if (word == "auto") return WorkerMode::automatic;
    if (word == "inline") return WorkerMode::application;
    if (word == "off") return WorkerMode::off;
    throw BadInput("expected auto, inline or off");
}

fs::path our_part_of(const fs::path& folder) {
    return folder.empty() ? folder : folder / "clcache";
}

using Text = const std::string&;
constexpr std::array table = {
    Setting{"dir", "",
            "The cache folder. By default it is `$XDG_CACHE_HOME/clcache`, or else "
            "`~/.cache/clcache`.",
            [](Settings& s, Text text) {
                s.dir = text.empty() ? our_part_of(os::user_cache_folder()) : parse_path(text);
            }},
    Setting{"max_size", "5 GiB",
            "The most disk space that the cache folder may take, such as `500MB` or `2 GiB`.",
            [](Settings& s, Text text) {
                s.max_size = parse_size(text);
                if (s.max_size < 100'000) throw BadInput("under 100 kB; is the unit missing?");
            }},
    Setting{"disable", "0", "Build everything as if clcache were not there.",
            [](Settings& s, Text text) { s.disable = parse_switch(text); }},
    Setting{"readonly", "0", "Load from the cache, and write nothing to it.",
            [](Settings& s, Text text) { s.readonly = parse_switch(text); }},
    Setting{"log", "",
            "A file that gets a line for each build; `stderr` or `1` for standard error.",
            [](Settings& s, Text text) {
                s.log = text.empty() || text == "0"       ? ""
                        : matches_any("1 - stderr", text) ? "stderr"
                                                          : parse_path(text).string();
            }},
    Setting{"prebuilt", "",
            "Prebuilt folders, separated by `:`. They are searched after the cache folder, and "
            "never written.",
            [](Settings& s, Text text) {
                s.prebuilt.clear();
                for (const auto& folder : split(text, os::list_separator))
                    s.prebuilt.push_back(parse_path(folder));
            }},
    Setting{"shared", "0", "Trust everyone who can write the cache folder or a prebuilt one.",
            [](Settings& s, Text text) { s.shared = parse_switch(text); }},
    Setting{"record", "1",
            "Keep each build's recipe: its source, headers and options. With `0`, no source text "
            "is written.",
            [](Settings& s, Text text) { s.record = parse_switch(text); }},
    Setting{"worker", "auto",
            "Who stores a program when that is slow: a background process (`auto`), the "
            "application itself (`inline`), or only `clcache warm --pending` (`off`).",
            [](Settings& s, Text text) { s.worker = parse_worker(text); }},
    Setting{"build_ahead", "1",
            "After a change of driver or device, build an application's next programs beside it.",
            [](Settings& s, Text text) { s.build_ahead = parse_switch(text); }},
    Setting{"native", "1", "On NVIDIA, make and use native code. With `0` programs stay on PTX.",
            [](Settings& s, Text text) { s.native = parse_switch(text); }},
    Setting{
        "remote", "",
        "A store shared with other machines: `file://`, `redis(s)://`, `http(s)://` or `s3://`.",
        [](Settings& s, Text text) { s.remote.address = Address::parse(text); }, true},
    Setting{"remote_secret", "",
            "The secret that signs the remote's entries. Without one, the remote is not used.",
            [](Settings& s, Text text) { s.remote.secret = trimmed(text); }, true},
    Setting{"remote_secret_file", "",
            "A file that holds the secret. It is read if no secret is set.",
            [](Settings& s, Text text) {
                s.remote.secret_file = text.empty() ? "" : parse_path(text);
            }},
    Setting{"remote_token", "", "A bearer token for an HTTP remote.",
            [](Settings& s, Text text) {
                s.remote.token = trimmed(text);
                if (printable(s.remote.token) != s.remote.token)
                    throw BadInput("it holds a control character");
            },
            true},
    Setting{"remote_readonly", "0", "Load from the remote, and write nothing to it.",
            [](Settings& s, Text text) { s.remote.readonly = parse_switch(text); }},
    Setting{"remote_expiry", "30d", "How long Redis keeps an entry after its upload; `0` for ever.",
            [](Settings& s, Text text) { s.remote.expiry = parse_age(text); }},
};

}  // namespace

std::span<const Setting> all_settings() {
    return table;
}

const Setting* closest_setting(std::string_view name) {
    std::vector<std::string> names;
    names.reserve(table.size());
    for (const Setting& row : table) names.emplace_back(row.name);
    const std::string closest = closest_name(name, names);
    return closest.empty() ? nullptr : &setting_named(closest);
}

const Setting& setting_named(std::string_view name) {
    for (const Setting& row : table) {
        if (row.name == name) return row;
    }
    const Setting* meant = closest_setting(name);
    throw BadInput(std::format("{}: there is no such setting.{}", name,
                               meant ? std::format(" Did you mean {}?", meant->name) : ""));
}

std::string Setting::variable() const {
    std::string text(variable_prefix);
    for (const char c : name) text += c == '_' ? c : char(c & ~0x20);
    return text;
}

fs::path settings_file() {
    const fs::path folder = our_part_of(os::user_config_folder());
    return folder.empty() ? folder : folder / "clcache.toml";
}

void Settings::set(std::string_view name, const std::string& text, const std::string& origin) {
    const Setting* row = nullptr;
    try {
        row = &setting_named(name);
        row->apply(*this, text);
    } catch (const BadInput& problem) {
        if (row == nullptr) throw BadInput(origin + ": " + problem.what());
        throw BadInput(std::format("{}: {}{}: {}", origin, name,
                                   row->confidential ? "" : " = \"" + text + '"', problem.what()));
    }
    given[std::string(name)] = {text, origin};
}

std::string Settings::resolved(const Setting& row) const {
    if (row.name == "dir") return dir.string();
    if (row.name == "log") return log;
    if (row.name == "remote_secret_file") return remote.secret_file.string();
    if (row.name != "prebuilt") return given.find(row.name)->second.text;
    std::vector<std::string> folders;
    folders.reserve(prebuilt.size());
    for (const fs::path& folder : prebuilt) folders.push_back(folder.string());
    return join(folders, os::list_separator);
}

std::string Settings::shown(const Setting& row) const {
    if (row.name == "dir") return dir.string();
    if (row.name == "remote") return remote.address.shown();
    const std::string& text = given.find(row.name)->second.text;
    return row.confidential && !text.empty() ? "***" : text;
}

void Settings::read(const fs::path& file) {
    for (const auto& [name, value] : read_toml(file, settings_limit_mib)) {
        const std::string text = value.is_boolean() ? (value.value_or(false) ? "1" : "0")
                                                    : join(texts_of(value), os::list_separator);
        set(name.str(), text, place_of(value.source()));
    }
}

Settings Settings::defaults() {
    Settings settings;
    for (const Setting& row : table) settings.set(row.name, std::string(row.fallback), "default");
    return settings;
}

Settings Settings::load() {
    Settings settings = defaults();
    // A home folder that cannot be entered, as after `su`, holds no settings for this user.
    if (os::exists(settings_file())) settings.read(settings_file());
    for (const Setting& row : table) {
        const std::string name = row.variable();
        const std::string text = os::variable(name.c_str());
        if (!text.empty()) settings.set(row.name, text, name);
    }
    return settings;
}

Settings Settings::for_publishing(const std::string& folder) const {
    Settings settings = *this;
    if (folder.empty()) return settings;
    settings.published = true;
    const std::map<std::string_view, std::string> changes = {
        {"dir", folder},  {"max_size", "1000 TiB"}, {"readonly", "0"},       {"record", "0"},
        {"prebuilt", ""}, {"shared", "0"},          {"remote_readonly", "1"}};
    for (const auto& [name, text] : changes) settings.set(name, text, "--into");
    return settings;
}

os::Environment Settings::to_environment(Secrets secrets) const {
    const bool with_remote = secrets == Secrets::included;
    os::Environment variables =
        with_remote ? network_environment(remote.address) : os::Environment();
    for (const Setting& row : table) {
        if (row.name.starts_with("remote") && !with_remote) continue;
        variables.push_back(row.variable() + '=' + resolved(row));
    }
    return variables;
}

}  // namespace clcache
