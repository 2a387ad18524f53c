#include "support/help.hpp"

#include <array>
#include <format>

#include "os/process.hpp"
#include "support/layout.hpp"

namespace clcache::cli {
namespace {

// A definition uses only the terms that stand before it.
constexpr std::array terms = {
    Term{"entry", "entr", "One cached binary: a program as it was built for one device."},
    Term{"key", "key",
         "The hash that names an entry. Its first few digits will do, if no other key starts "
         "with them."},
    Term{"hit", " hit", "A build that loads an entry in place of compiling."},
    Term{"miss", " miss", "A build that finds no entry, and is compiled."},
    Term{"recipe", "recipe",
         "The stored inputs of a build: its source, headers and options. From them, clcache can "
         "build it again for another driver or device."},
    Term{"bundle", "bundle", "A file of entries, which `clcache export` writes."},
    Term{"prebuilt folder", "prebuilt folder",
         "A read-only folder of entries to ship with an application. clcache finds it through "
         "CLCACHE_PREBUILT."},
    Term{"remote", "remote",
         "A server or folder through which machines share entries. CLCACHE_REMOTE names it."},
    Term{"manifest", "manifest", "A .toml file that lists programs with their options."},
    Term{"background work", "background work",
         "Storing and uploading that clcache leaves to a process of its own, so that an "
         "application need not wait for it."},
};

using Definitions = std::vector<std::pair<std::string, std::string>>;

size_t page_width() {
    return std::min<size_t>(os::terminal_width(stdout).value_or(80), 100);
}

/// A name that is too long for the first column gets a line of its own.
std::string section(std::string_view title, const Definitions& definitions) {
    constexpr size_t longest_name = 23;
    size_t name_width = 0;
    for (const auto& [name, meaning] : definitions) {
        if (name.size() <= longest_name) name_width = std::max(name_width, name.size());
    }
    const size_t indent = name_width + 4;
    std::string text = definitions.empty() ? "" : std::format("\n{}:\n", title);
    for (const auto& [name, meaning] : definitions) {
        text += name.size() <= name_width ? std::format("  {:<{}}  ", name, name_width)
                                          : std::format("  {}\n{:{}}", name, "", indent);
        text += wrap(meaning, page_width(), indent) + '\n';
    }
    return text;
}

std::string usage_of(const CLI::App& command) {
    if (command.get_parent() == nullptr) return "clcache COMMAND [FLAGS] [ARGUMENTS]";
    std::string usage = "clcache " + command.get_name() + " [FLAGS]";
    for (const CLI::Option* parameter : parameters_of(command)) {
        if (parameter->get_positional()) usage += ' ' + parameter->get_option_text();
    }
    return usage;
}

std::string parameter_sections(const CLI::App& command) {
    Definitions arguments;
    Definitions flags;
    Definitions filters;
    for (const CLI::Option* parameter : command.get_options()) {
        Definitions& group = parameter->get_positional()               ? arguments
                             : parameter->get_group() == filters_group ? filters
                                                                       : flags;
        group.emplace_back(synopsis_of(*parameter), parameter->get_description());
    }
    return section("Arguments", arguments) + section("Flags", flags) +
           section(filters_group, filters);
}

Definitions terms_used_in(const std::string& page) {
    std::string text = lower(join(split(page, " \n"), " "));
    Definitions used;
    std::for_each(terms.rbegin(), terms.rend(), [&](const Term& term) {
        if (!text.contains(term.stem)) return;
        used.emplace(used.begin(), term.name, term.meaning);
        text += lower(term.meaning);
    });
    return used;
}

}  // namespace

std::span<const Term> glossary() {
    return terms;
}

std::string help_page(const CLI::App& command) {
    Definitions commands;
    for (const CLI::App* each : command.get_subcommands(nullptr))
        commands.emplace_back(each->get_name(), each->get_description());
    std::string page = wrap(command.get_description() + '.', page_width()) +
                       "\n\nUsage: " + usage_of(command) + '\n' + section("Commands", commands) +
                       parameter_sections(command);
    page += section("Terms", terms_used_in(page));
    return page + '\n' + command.get_footer() + '\n';
}

}  // namespace clcache::cli
