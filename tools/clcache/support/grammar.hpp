// What the help, the manual page and the completions need to know of the grammar.
#pragma once

#include <CLI/CLI.hpp>

#include "util/text.hpp"

namespace clcache::cli {

constexpr const char* filters_group = "Filters";

inline std::vector<const CLI::Option*> parameters_of(const CLI::App& command) {
    return command.get_options([&](auto* option) { return option != command.get_help_ptr(); });
}

/// Such as DIR or {a,b}. Empty for a flag that takes no value.
inline std::string value_of(const CLI::Option& option) {
    const std::string type = option.get_expected_max() > 0 ? option.get_type_name() : "";
    const size_t choices = type.find('{');  // after a colon comes what is checked
    return choices != std::string::npos ? type.substr(choices) : type.substr(0, type.find(':'));
}

/// Such as "-j, --jobs N" or "PATH". `quote` goes round each flag.
inline std::string synopsis_of(const CLI::Option& option, const std::string& quote = "") {
    std::vector<std::string> flags;
    for (const std::string& name : option.get_snames()) flags.push_back(quote + '-' + name + quote);
    for (const std::string& name : option.get_lnames())
        flags.push_back(quote + "--" + name + quote);
    return std::string(trimmed(join(flags, ", ") + ' ' + value_of(option)));
}

}  // namespace clcache::cli
