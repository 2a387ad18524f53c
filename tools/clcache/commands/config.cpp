#include <nlohmann/json.hpp>

#include "commands/commands.hpp"

namespace clcache::cli {

int config(const Settings& settings, const Arguments& arguments) {
    Json all = Json::object();
    std::vector<std::vector<std::string>> rows;
    for (const Setting& setting : all_settings()) {
        const std::string& origin = settings.given.find(setting.name)->second.origin;
        const std::string value = settings.shown(setting);
        all[std::string(setting.name)] = {{"value", value},
                                          {"origin", origin},
                                          {"variable", setting.variable()},
                                          {"default", setting.fallback},
                                          {"meaning", setting.meaning}};
        rows.push_back({std::string(setting.name), value, origin});
    }
    if (arguments.json) {
        print_json(all);
    } else {
        print_table({{"SETTING"}, {"VALUE"}, {"FROM"}}, std::move(rows));
        const fs::path file = settings_file();
        if (!file.empty()) print_line("\nSettings file: " + file.string());
    }
    return 0;
}

}  // namespace clcache::cli
