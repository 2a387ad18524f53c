// clcache register and clcache unregister, on Windows.
#include <nlohmann/json.hpp>

#include "attach/windows/registration.hpp"
#include "commands/commands.hpp"

namespace clcache::cli {

int register_for_all(const Settings& /*settings*/, const Arguments& arguments) {
    const std::string layer = register_layer();
    if (arguments.json) {
        print_json({{"registered", layer}});
    } else {
        print_text("Registered " + layer +
                   ". Programs that start from now on are cached, until `clcache unregister`.");
    }
    return 0;
}

int unregister_for_all(const Settings& /*settings*/, const Arguments& arguments) {
    const std::vector<std::string> layers = unregister_layer();
    if (arguments.json) {
        print_json({{"unregistered", layers}});
    } else {
        print_text(layers.empty() ? "clcache was not registered."
                                  : "Unregistered " + join(layers, " and ") + '.');
    }
    return 0;
}

}  // namespace clcache::cli
