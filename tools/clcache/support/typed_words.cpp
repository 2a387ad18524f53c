#include "support/typed_words.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <span>

#include "config/spelling.hpp"
#include "config/values.hpp"
#include "support/output.hpp"

namespace clcache::cli {
namespace {

/// What other tools, ccache among them, call a command, and what stands for that here.
struct OtherName {
    std::string_view names;
    std::string_view ours;
};

/// None of these changes anything.
constexpr std::array synonyms = {
    OtherName{"list", "ls"},
    OtherName{"stat status statistics -s --show-stats --stats", "stats"},
    OtherName{"settings -p --show-config", "config"},
    OtherName{"why", "explain"},
    OtherName{"version -V -v", "--version"},
    OtherName{"help -h", "--help"},
};

constexpr std::array advice = {
    OtherName{"clear clean flush reset wipe -C --clear",
              "To remove every entry, use `clcache purge --all`."},
    OtherName{"rm remove delete del prune evict gc cleanup -c --cleanup",
              "To remove entries, use `clcache purge` with their keys or with a filter."},
    OtherName{"zero -z --zero-stats", "To set the counters to zero, use `clcache stats --zero`."},
    OtherName{"set get unset -o --set-config -M --max-size*",
              "To show or change a setting, use `clcache config`, as in "
              "`clcache config max_size 10G`."},
    OtherName{"build compile prebuild precompile", "To build ahead of time, use `clcache warm`."},
    OtherName{"check test info devices",
              "`clcache doctor` checks the set-up and lists the devices, and `clcache verify` "
              "checks the stored files."},
    OtherName{"on enable activate init",
              "To turn caching on for this shell, use `eval \"$(clcache env)\"`."},
    OtherName{"off disable", "To turn caching off, use `clcache config disable 1`."},
};

std::string_view counterpart(std::span<const OtherName> table, std::string_view word) {
    for (const OtherName& row : table) {
        if (matches_any(row.names, word)) return row.ours;
    }
    return "";
}

std::vector<std::string> command_names(const CLI::App& grammar) {
    std::vector<std::string> names;
    for (const CLI::App* command : grammar.get_subcommands(nullptr))
        names.push_back(command->get_name());
    return names;
}

std::string advice_for(const std::vector<std::string>& words, std::vector<std::string> commands) {
    const std::string& word = words.front();
    if (const std::string_view known = counterpart(advice, word); !known.empty())
        return std::string(known);
    commands.insert(commands.end(), {"help", "version"});
    const bool is_file = word.find_first_of("./\\") != npos;
    if (const std::string meant = is_file ? "" : closest_name(word, commands); !meant.empty())
        return std::format("Did you mean `clcache {}`?", meant);
    const std::string list = "`clcache --help` lists the commands.";
    if (word.starts_with('-') && word != "--") return "The command comes first. " + list;
    return std::format("To run a program with its builds cached, use `clcache run -- {}`. {}",
                       word == "--" ? "PROGRAM" : word + (words.size() > 1 ? " ..." : ""), list);
}

/// `config` needs none of the verbs that git and npm have.
void drop_config_verb(std::vector<std::string>& words) {
    if (words.size() < 2) return;
    if (words[1] == "unset") words[1] = "--unset";
    if (matches_any("get set list show --get --list", words[1])) words.erase(words.begin() + 1);
}

std::string describe_extra_word(const CLI::App& command, const std::string& word) {
    std::vector<std::string> flags;
    for (const CLI::Option* parameter : command.get_options())
        flags.append_range(parameter->get_lnames());
    const std::string name = word.substr(0, word.find('='));
    const std::string meant =
        closest_name(name.substr(std::min(name.find_first_not_of('-'), name.size())), flags);
    return (word.starts_with('-')
                ? std::format("`{}` has no flag {}.", command.get_name(), name)
                : std::format("`{}` does not take the word \"{}\".", command.get_name(), word)) +
           (meant.empty() ? "" : " Did you mean --" + meant + '?');
}

std::string describe_error(const CLI::App& command, const std::string& last_word,
                           const CLI::ParseError& error) {
    for (const std::string& extra : command.remaining()) {
        if (extra != "--") return describe_extra_word(command, extra);
    }
    for (const CLI::Option* parameter : parameters_of(command)) {
        const std::string value = value_of(*parameter);
        if (last_word.starts_with('-') && parameter->check_name(last_word) && !value.empty())
            return std::format("{0} needs a value: {0} {1}.", last_word, value);
        if (const auto most = static_cast<size_t>(parameter->get_expected_max());
            most > 0 && parameter->count() > most) {
            return parameter->get_positional()
                       ? std::format("`{}` takes at most {}.", command.get_name(),
                                     counted(most, value))
                       : parameter->get_name() + " can be given only once.";
        }
        if (parameter->get_required() && parameter->count() == 0)
            return std::format("`{}` needs a {}.", command.get_name(), value);
    }
    return std::string(error.what()) + '.';
}

}  // namespace

std::vector<std::string> standard_words(const CLI::App& grammar, std::vector<std::string> words) {
    const std::vector<std::string> commands = command_names(grammar);
    std::vector<std::string> leading_flags;
    for (; !words.empty(); words.erase(words.begin())) {
        std::string& first = words.front();
        if (const std::string_view ours = counterpart(synonyms, first); !ours.empty()) first = ours;
        if (first == "--version") return {first};
        if (!matches_any("--help --json -q --quiet", first)) break;
        leading_flags.push_back(first);
    }
    if (words.empty())
        return std::ranges::contains(leading_flags, "--help") ? std::vector<std::string>{"--help"}
                                                              : words;
    if (!std::ranges::contains(commands, words.front())) {
        throw BadInput(
            std::format("\"{}\" is not a command. {}", words.front(), advice_for(words, commands)));
    }
    if (words.front() == "config") drop_config_verb(words);
    words.insert(words.begin() + 1, leading_flags.begin(), leading_flags.end());
    return words;
}

void separate_empty_values(const CLI::App& grammar, std::vector<std::string>& words) {
    for (size_t i = 1; i < words.size() && words[i] != "--"; ++i) {
        if (!words[i].starts_with("--") || !words[i].ends_with('=')) continue;
        const std::string flag = words[i].substr(0, words[i].size() - 1);
        const CLI::Option* option = grammar.get_subcommand(words[0])->get_option_no_throw(flag);
        if (option == nullptr || value_of(*option).empty()) continue;
        words[i] = flag;
        words.emplace(words.begin() + static_cast<ptrdiff_t>(i) + 1);
    }
}

std::string describe_mistake(const CLI::App& grammar, const std::vector<std::string>& words,
                             const CLI::ParseError& error) {
    const CLI::App& command = *grammar.get_subcommand(words.at(0));
    return std::format("{} See `clcache {} --help`.", describe_error(command, words.back(), error),
                       command.get_name());
}

}  // namespace clcache::cli
