#include "support/variables.hpp"

#include <algorithm>

#include "engine/event.hpp"
#include "os/helper.hpp"
#include "util/text.hpp"

namespace clcache::cli {

std::vector<UnknownVariable> unknown_variables() {
    // With these three, clcache's processes talk to each other.
    std::vector<std::string> known = {run_channel::variable, run_channel::timing_variable,
                                      os::scratch_variable};
    for (const Setting& setting : all_settings()) known.push_back(setting.variable());
    std::vector<UnknownVariable> unknown;
    for (const std::string& variable : os::environment()) {
        const std::string name(os::name_of(variable));
        if (name.starts_with(Setting::variable_prefix) && !std::ranges::contains(known, name) &&
            !os::variable(name.c_str()).empty())
            unknown.push_back(
                {name, closest_setting(name.substr(Setting::variable_prefix.size()))});
    }
    return unknown;
}

}  // namespace clcache::cli
