#include <nlohmann/json.hpp>

#include "attach/environment.hpp"
#include "commands/commands.hpp"

namespace clcache::cli {

int env(const Settings& /*settings*/, const Arguments& arguments) {
    Json all = Json::object();
    for (const std::string& variable : session_variables()) {
        const std::string name(os::name_of(variable));
        const std::string value = variable.substr(name.size() + 1);
        all[name] = value;
        std::string quoted;
        for (const char c : value) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
        if (!arguments.json) fmt::print("export {}='{}';\n", name, quoted);
    }
    if (arguments.json) print_json(all);
    return 0;
}

}  // namespace clcache::cli
