// What the manual page and the completions need to know of the grammar.
#pragma once

#include <CLI/CLI.hpp>

namespace clcache::cli {

inline std::vector<const CLI::Option*> parameters_of(const CLI::App& command) {
    return command.get_options([&](auto* option) { return option != command.get_help_ptr(); });
}

/// Such as DIR or {a,b}. Empty for a flag that takes no value.
inline std::string value_of(const CLI::Option& option) {
    const std::string type = option.get_expected_max() > 0 ? option.get_type_name() : "";
    const size_t choices = type.find('{');  // after a colon comes what is checked
    return choices != std::string::npos ? type.substr(choices) : type.substr(0, type.find(':'));
}

}  // namespace clcache::cli
