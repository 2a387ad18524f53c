// Answers the scripts in completions/. The first line says what to offer: words, which follow, each
// with a tab and a description; files; folders; or "command N", for one that starts at word N.
#include "commands/commands.hpp"
#include "index/index.hpp"
#include "support/output.hpp"

namespace clcache::cli {
namespace {

void offer(std::string_view word, std::string_view about = "") {
    fmt::print("{}\t{}\n", word, printable(about));
}

void offer_values(const std::string& kind, const std::string& typed) {
    print_line(kind == "DIR" ? "folders" : matches_any("PATH FILE", kind) ? "files" : "words");
    for (const std::string& choice : split(kind.starts_with('{') ? kind : "", "{,}")) offer(choice);
    if (kind != "KEY") return;
    for (const Row& row : list_entries(Store(Settings::load()))) {
        if (const std::string key = hex(row.key); key.starts_with(typed))
            offer(key.substr(0, std::max<size_t>(12, typed.size())), row.kernels);
    }
}

}  // namespace

int complete(const std::vector<Usage>& usages, const std::vector<std::string>& words) {
    const auto usage = std::find_if(usages.begin(), usages.end(), [&](const Usage& each) {
        return !words.empty() && each.command == words[0];
    });
    if (words.size() <= 1 || usage == usages.end()) {
        print_line("words");
        for (const Usage& each : words.size() <= 1 ? usages : std::vector<Usage>())
            offer(each.command, each.about);
        return 0;
    }
    const std::string& typed = words.back();
    for (size_t i = 1; usage->command == "run" && i < words.size(); ++i) {
        const bool after_dashes = words[i - 1] == "--";
        if (!after_dashes && words[i].starts_with('-')) continue;
        print_line(fmt::format("command {}", i + 1));
        return 0;
    }

    std::vector<std::string> positions;
    for (const Parameter& parameter : usage->parameters) {
        if (parameter.flags.empty()) positions.push_back(parameter.value);
        if (!parameter.value.empty() && has(parameter.flags, words[words.size() - 2])) {
            offer_values(parameter.value, typed);
            return 0;
        }
    }
    if (!typed.starts_with('-') && !positions.empty()) {
        offer_values(words.size() == 2 ? positions.front() : positions.back(), typed);
        return 0;
    }
    print_line("words");
    for (const Parameter& parameter : usage->parameters) {
        for (const std::string& flag : parameter.flags) {
            if (flag.starts_with("--")) offer(flag, parameter.about);
        }
    }
    return 0;
}

}  // namespace clcache::cli
