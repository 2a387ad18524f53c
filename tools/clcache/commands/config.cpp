#include <nlohmann/json.hpp>

#include <format>

#include "commands/commands.hpp"
#include "support/settings_file.hpp"
#include "support/variables.hpp"

namespace clcache::cli {
namespace {

/// Takes max_size, max-size and CLCACHE_MAX_SIZE alike.
std::string name_in_file(std::string_view typed) {
    std::string name = lower(typed);
    std::ranges::replace(name, '-', '_');
    const std::string prefix = lower(Setting::variable_prefix);
    return name.substr(name.starts_with(prefix) ? prefix.size() : 0);
}

Json setting_as_json(const Settings& settings, const Setting& setting) {
    return {{"value", settings.shown(setting)},
            {"origin", settings.given.find(setting.name)->second.origin},
            {"variable", setting.variable()},
            {"default", setting.fallback},
            {"meaning", setting.meaning}};
}

void show_all_settings(const Settings& settings, bool json) {
    const fs::path file = settings_file();
    Json all = Json::object();
    std::vector<Cells> rows;
    for (const Setting& setting : all_settings()) {
        all[std::string(setting.name)] = setting_as_json(settings, setting);
        std::string origin = settings.given.find(setting.name)->second.origin;
        if (origin.starts_with(file.string()))
            origin.replace(0, file.string().size(), file.filename().string());
        rows.push_back({std::string(setting.name), settings.shown(setting), origin});
    }
    if (json) return print_json(all);
    print_table({{"SETTING"}, {.title = "VALUE", .overflow = Column::Overflow::wrap}, {"FROM"}},
                std::move(rows));
    if (!file.empty()) print_text("\nSettings file: " + file.string());
}

void show_setting(const Settings& settings, const Setting& setting, bool json) {
    if (json) return print_json(setting_as_json(settings, setting));
    print_line(settings.shown(setting));
}

fs::path file_to_change() {
    fs::path file = settings_file();
    if (file.empty())
        throw std::runtime_error("there is no settings file, because there is no home folder");
    return file;
}

void store_setting(const Setting& setting, const std::string& text, bool json) {
    // An unset shell variable must not wipe a setting.
    if (trimmed(text).empty()) {
        throw BadInput(std::format(
            "the value is empty. To go back to the default, use `clcache config --unset {}`.",
            setting.name));
    }
    Settings checked = Settings::defaults();
    checked.set(setting.name, text, "nothing was changed");
    const std::string value = checked.resolved(setting);
    const std::string shown = setting.confidential ? checked.shown(setting) : value;
    const fs::path file = file_to_change();
    write_setting(file, setting.name, value,
                  shown == value ? Readers::as_before : Readers::owner_only);
    if (json) {
        print_json({{"setting", setting.name}, {"value", shown}, {"file", file.string()}});
    } else {
        print_text(std::format("Set {} to {} in {}.", setting.name, shown, file.string()));
    }
    if (!os::variable(setting.variable().c_str()).empty())
        print_message(setting.variable() + " is set here, and overrides the file");
}

void unset_setting(const std::string& name, bool json) {
    const fs::path file = file_to_change();
    // A misspelt name that is in the file can be removed too.
    const bool removed = remove_setting(file, name);
    if (!removed) setting_named(name);
    if (json) return print_json({{"setting", name}, {"value", Json()}, {"file", file.string()}});
    print_text(removed ? std::format("Removed {} from {}.", name, file.string())
                       : std::format("{} does not set {}.", file.string(), name));
}

}  // namespace

int config(const Arguments& arguments) {
    for (const UnknownVariable& variable : unknown_variables())
        print_message(trimmed(variable.problem() + ". " + variable.suggestion()));
    std::vector<std::string> words = arguments.words;
    if (const size_t sign = words.size() == 1 ? words[0].find('=') : npos; sign != npos)
        words = {words[0].substr(0, sign), words[0].substr(sign + 1)};

    if (arguments.unset) {
        unset_setting(name_in_file(*arguments.unset), arguments.json);
    } else if (words.empty()) {
        show_all_settings(Settings::load(), arguments.json);
    } else if (words.size() == 1) {
        show_setting(Settings::load(), setting_named(name_in_file(words[0])), arguments.json);
    } else {
        store_setting(setting_named(name_in_file(words[0])), words[1], arguments.json);
    }
    return 0;
}

}  // namespace clcache::cli
