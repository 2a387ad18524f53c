#include "config/settings_file.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

namespace clcache {
namespace {

std::string as_text(const toml::node& value, const std::string& origin) {
    if (const auto* text = value.as_string()) return text->get();
    if (const auto* flag = value.as_boolean()) return flag->get() ? "1" : "0";
    if (const auto* number = value.as_integer()) return std::to_string(number->get());
    const auto* list = value.as_array();
    if (list == nullptr)
        throw BadSetting(origin + ": expected text, a whole number, true or false");
    std::string joined;
    for (const toml::node& item : *list)
        joined += std::string(joined.empty() ? "" : os::list_separator) + as_text(item, origin);
    return joined;
}

}  // namespace

void read_settings_file(const fs::path& path, Settings& settings) {
    // A home folder that cannot be entered, as after `su`, holds no settings for this user.
    std::error_code unreachable;
    if (!fs::exists(path, unreachable)) return;
    const auto place = [&](const toml::source_region& where) {
        return fmt::format("{}:{}", path.string(), where.begin.line);
    };
    try {
        for (const auto& [name, value] : toml::parse(os::read_file(path, 1 << 20).value_or(""))) {
            const std::string origin = place(value.source());
            settings.set(name.str(), as_text(value, origin), origin);
        }
    } catch (const toml::parse_error& error) {
        throw BadSetting(fmt::format("{}: {}", place(error.source()), error.description()));
    }
}

}  // namespace clcache
