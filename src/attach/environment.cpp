#include "attach/environment.hpp"

#include <format>

#include "attach/loader.hpp"
#include "engine/event.hpp"
#include "os/module.hpp"
#include "util/text.hpp"

namespace clcache {

std::vector<std::string> others_in(const char* variable, std::string_view ours) {
    std::vector<std::string> items = split(os::variable(variable), os::list_separator);
    std::erase_if(items, [&](const std::string& item) { return item.ends_with(ours); });
    return items;
}

std::string listable_path(const fs::path& file) {
    if (file.string().contains(os::list_separator))
        throw std::runtime_error(std::format("{} has a {} in its path", file.string(),
                                             os::by_system("colon", "semicolon")));
    return file.string();
}

std::string layers_variable(const fs::path& layer) {
    std::vector<std::string> all = others_in("OPENCL_LAYERS", os::layer_file);
    all.push_back(listable_path(layer));  // the last is called first
    return "OPENCL_LAYERS=" + join(all, os::list_separator);
}

bool is_on_for_session() {
    const auto is_ours = [](const std::string& layer) {
        return layer.ends_with(os::layer_file) && os::status(layer);
    };
    const fs::path loader = os::find_library(os::loader_file);
    return (is_registered() ||
            std::ranges::any_of(split(os::variable("OPENCL_LAYERS"), os::list_separator),
                                is_ours)) &&
           (loader.empty() || runs_layers(loader)) && obstacle_to_attaching().empty();
}

os::Environment attaching_environment(const Settings& settings, const fs::path& channel) {
    os::Environment ours = program_variables();
    // A relative path means the same after the program has changed its folder.
    if (!os::variable("CLCACHE_DIR").empty())
        ours.push_back("CLCACHE_DIR=" + settings.dir.string());
    if (!os::variable("CLCACHE_REMOTE_SECRET_FILE").empty())
        ours.push_back("CLCACHE_REMOTE_SECRET_FILE=" + settings.remote.secret_file.string());
    ours.push_back(run_channel::variable + ('=' + channel.string()));

    os::Environment environment = os::environment();
    for (const std::string& variable : ours) {
        std::erase_if(environment, [&](const std::string& old) {
            return os::is_variable_in(os::name_of(variable), os::name_of(old));
        });
        environment.push_back(variable);
    }
    return environment;
}

}  // namespace clcache
