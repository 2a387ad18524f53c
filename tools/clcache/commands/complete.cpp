// Answers the scripts in completions/. The first line says what to offer: words, which follow, each
// with a tab and a description; files; folders; or "command N", for one that starts at word N.

#include <format>
#include <print>

#include "commands/commands.hpp"
#include "support/grammar.hpp"

namespace clcache::cli {
namespace {

void offer(std::string_view word, std::string_view about = "") {
    std::println("{}\t{}", word, printable(about));
}

void offer_values(const CLI::Option& parameter, const std::string& typed) {
    const std::string kind = value_of(parameter);
    print_line(kind == "DIR" ? "folders" : matches_any("PATH FILE", kind) ? "files" : "words");
    for (const std::string& choice : split(kind.starts_with('{') ? kind : "", "{,}")) offer(choice);
    for (const Setting& setting : all_settings()) {
        if (kind == "SETTING") offer(setting.name, setting.meaning);
    }
    if (kind != "KEY") return;
    const Store store(Settings::load());
    for (const Row& row : visible_entries(store)) {
        if (const std::string key = hex(row.key); key.starts_with(typed))
            offer(key.substr(0, std::max<size_t>(12, typed.size())), row.kernels);
    }
}

}  // namespace

int complete(const CLI::App& grammar, const std::vector<std::string>& words) {
    const auto commands = grammar.get_subcommands(
        [&](const CLI::App* each) { return words.size() <= 1 || each->get_name() == words[0]; });
    if (words.size() <= 1 || commands.empty()) {
        print_line("words");
        for (const CLI::App* each : commands) offer(each->get_name(), each->get_description());
        return 0;
    }
    for (size_t i = 1; words[0] == "run" && i < words.size(); ++i) {
        if (words[i - 1] != "--" && words[i].starts_with('-')) continue;
        print_line(std::format("command {}", i + 1));
        return 0;
    }
    const CLI::Option* wanted = nullptr;  // the parameter whose value is being typed
    for (const CLI::Option* parameter : parameters_of(*commands[0])) {
        if (parameter->get_positional() && !words.back().starts_with('-') &&
            (wanted == nullptr || (words.size() > 2 && wanted->get_positional())))
            wanted = parameter;
        if (!value_of(*parameter).empty() && parameter->check_name(words[words.size() - 2]))
            wanted = parameter;
    }
    if (wanted != nullptr) {
        offer_values(*wanted, words.back());
        return 0;
    }
    print_line("words");
    for (const CLI::Option* parameter : parameters_of(*commands[0])) {
        for (const std::string& name : parameter->get_lnames())
            offer("--" + name, parameter->get_description());
    }
    return 0;
}

}  // namespace clcache::cli
