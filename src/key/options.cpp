#include "key/options.hpp"

#include <algorithm>
#include <set>

#include "driver/traits.hpp"
#include "key/reason.hpp"
#include "os/conventions.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache {
namespace {

constexpr std::string_view blanks = " \t\n\r\v\f";

struct Dialect {
    std::string_view quotes;
    bool escapes;
};
constexpr Dialect no_quoting = {"", false};
constexpr Dialect double_quotes = {"\"", false};
constexpr Dialect double_quotes_and_escapes = {"\"", true};
constexpr Dialect shell = {"\"'", true};
/// How people write options on this system.
constexpr Dialect usual = os::is_windows ? double_quotes : shell;

struct Word {
    std::string_view raw;
    std::string value;  ///< with the dialect's quoting removed
};

std::vector<Word> split_words(std::string_view text, const Dialect& dialect) {
    std::vector<Word> words;
    for (size_t at = text.find_first_not_of(blanks); at < text.size();
         at = text.find_first_not_of(blanks, at)) {
        const size_t start = at;
        std::string value;
        for (char quote = 0;
             at < text.size() && (quote != 0 || !std::ranges::contains(blanks, text[at])); ++at) {
            const char c = text[at];
            if (dialect.escapes && c == '\\' && at + 1 < text.size()) {
                value += text[++at];
            } else if (quote != 0 ? c == quote : std::ranges::contains(dialect.quotes, c)) {
                quote = quote != 0 ? '\0' : c;
            } else {
                value += c;
            }
        }
        words.push_back({text.substr(start, at - start), std::move(value)});
    }
    return words;
}

struct Option {
    std::string_view flag;   ///< -D, -U, -I or -include; empty for any other
    Word argument;           ///< for any other, the whole word
    bool apart = false;      ///< the argument is a word of its own
    bool forwarded = false;  ///< written as -Wf,OPTION
};

/// Some drivers hand what follows this to their compiler's front end, as an option of its own.
constexpr std::string_view to_front_end = "-Wf,";

std::vector<Option> split_options(std::string_view text, const Dialect& dialect) {
    std::vector<Option> options;
    std::vector<Word> words = split_words(text, dialect);
    for (size_t i = 0; i < words.size(); ++i) {
        Option option{"", std::move(words[i])};
        if (Word& word = option.argument; word.value.starts_with(to_front_end)) {
            option.forwarded = true;
            word.value.erase(0, to_front_end.size());
            if (word.raw.starts_with(to_front_end)) word.raw.remove_prefix(to_front_end.size());
        }
        for (const std::string_view flag : {"-D", "-U", "-I", "-include"}) {
            Word& word = option.argument;
            if (word.value == flag && i + 1 < words.size() && !option.forwarded) {
                option = {flag, std::move(words[++i]), true};
                break;
            }
            if (flag.size() == 2 && word.value.starts_with(flag)) {
                option.flag = flag;
                word.value.erase(0, 2);
                if (word.raw.starts_with(flag)) word.raw.remove_prefix(2);
                break;
            }
        }
        options.push_back(std::move(option));
    }
    return options;
}

/// Options that touch no file and that the key covers by their text.
bool is_self_contained(std::string_view option) {
    if (matches_any(driver::vendor_options, option) && !option.contains("dump")) {
        return std::ranges::count(option, ',') <= 1 || !option.starts_with("-W");
    }
    if (matches_any("-gsplit-dwarf* -gcc* -gen* -fmodule* -fprofile* -fms-* -fplugin* -fcoverage* "
                    "-ftime* -fsave* -fdollars* -fraw* -cl-save* -cl-dump*",
                    option)) {
        return false;
    }
    if (option.starts_with("-W")) return !option.contains(',');  // else it is for another tool
    if (option.starts_with("-f"))
        return !option.contains('=') || matches_any("-ffp-* -fdenormal-*", option);
    return matches_any("-cl-* -w -g* -O* -create-library -enable-link-options -spir-std=*", option);
}

/// The same for an option whose argument is the next word.
bool is_self_contained(std::string_view option, std::string_view argument) {
    if (option == "-x") return matches_any("clc clc++ spir", argument);
    const std::string flags = lower(argument);
    return matches_any(driver::vendor_tuning_options, option) && !flags.contains("dump") &&
           !flags.contains("override") && flags.find_first_of("/\\.") == std::string::npos;
}

bool is_bare(std::string_view text) {
    return !text.empty() && text.find_first_of("\"'\\") == std::string_view::npos &&
           text[0] != '-' && text[0] != '@';
}

/// How a -I folder is quoted decides whether a driver accepts it; where it lies does not.
void put_include_folder(Writer& out, const Option& option) {
    auto [raw, value] = option.argument;
    std::string with_slashes(raw);
    // On Windows most folders have backslashes, and a driver takes those for escapes or does not.
    if (os::is_windows && value.contains('\\') && !value.ends_with('\\')) {
        out("-I\\", value.contains("\\\\"));
        std::ranges::replace(value, '\\', '/');
        std::ranges::replace(with_slashes, '\\', '/');
    }
    const bool plain = is_bare(value) && value[0] != '=' && !value.contains(" -");
    if (plain && with_slashes == value) return;
    if (plain && with_slashes == '"' + value + '"') {
        out("-I\"\"", option.apart, value.contains(' '));
    } else {
        out("-I", option.apart, raw);
    }
}

void normalise(std::string_view text, Options& parsed) {
    const auto ours = split_words(text, double_quotes);
    const auto same_words = [&](const Dialect& dialect) {
        const auto theirs = split_words(text, dialect);
        return std::ranges::equal(ours, theirs, {}, &Word::raw, &Word::raw);
    };
    parsed.normalised = text.find_first_of(blanks.substr(1)) == std::string_view::npos &&
                        same_words(shell) && same_words(double_quotes_and_escapes);
    Writer out;
    out(parsed.normalised);
    if (!parsed.normalised) out(text);
    for (const Option& option : split_options(parsed.normalised ? text : "", double_quotes)) {
        const std::string_view raw = option.argument.raw;
        if (option.forwarded) {
            out(to_front_end, option.flag, raw);
        } else if (option.flag == "-I") {
            put_include_folder(out, option);
        } else {
            out(option.flag, option.apart && !is_bare(raw.substr(0, 1)), raw);
        }
    }
    parsed.canonical = std::move(out.bytes);
}

std::string as_definition(std::string_view argument) {
    const size_t equals = argument.find('=');
    if (equals == std::string_view::npos) return std::string(argument) + " 1";
    return std::string(argument).replace(equals, 1, " ");
}

/// Adds what one way of splitting finds. Only a `strict` way can prove an option unknown: the
/// others cut quoted text into pieces that a driver would refuse.
void collect(std::string_view text, const Dialect& dialect, bool strict, Options& parsed) {
    const std::vector<Option> options = split_options(text, dialect);
    bool uniform = false;
    for (size_t i = 0; i < options.size(); ++i) {
        const Option& option = options[i];
        const std::string& value = option.argument.value;
        // Drivers differ in what a comma or a space means there.
        if (option.forwarded && strict &&
            (value.empty() || value.find_first_of(", ") != std::string::npos))
            throw Uncacheable(Reason::unknown_option,
                              std::string(to_front_end) + std::string(option.flag) + value);
        for (const std::string_view form : {std::string_view(value), option.argument.raw}) {
            if (option.flag == "-D") parsed.definitions.push_back(as_definition(form));
            if (option.flag == "-U") parsed.undefined.emplace_back(form);
            if (option.flag == "-I") parsed.include_folders.emplace_back(form);
            if (option.flag == "-include") parsed.forced_includes.emplace_back(form);
        }
        if (option.flag == "-I" && (value == "-" || value.starts_with('='))) {
            throw Uncacheable(Reason::unknown_option, "-I" + value);
        }
        if (!option.flag.empty()) continue;
        if (i + 1 < options.size() && options[i + 1].flag.empty() && !option.forwarded &&
            is_self_contained(value, options[i + 1].argument.value)) {
            parsed.cxx |= options[++i].argument.value == "clc++";
            continue;
        }
        if (!is_self_contained(value) && (strict || matches_any("@* -i* -X*", value))) {
            throw Uncacheable(Reason::unknown_option, value);
        }
        parsed.debug_info |=
            value.starts_with("-g") || matches_any(driver::vendor_debug_options, value);
        parsed.cxx |= (value.starts_with("-cl-std=") && value.contains("++")) ||
                      matches_any(driver::vendor_cxx_options, value);
        if (strict && value.starts_with("-cl-std=") && !option.forwarded)
            parsed.non_uniform_groups = !lower(value).starts_with("-cl-std=cl1");
        uniform |= strict && value == "-cl-uniform-work-group-size";
        parsed.comments_may_warn |= value.starts_with("-W") && value != "-Werror";
        parsed.argument_info |= value == "-cl-kernel-arg-info";
    }
    if (uniform) parsed.non_uniform_groups = false;
}

void drop_repeats(std::vector<std::string>& items) {
    std::set<std::string> seen;
    std::erase_if(items, [&](const std::string& item) { return !seen.insert(item).second; });
}

}  // namespace

Options parse_options(std::string_view text) {
    if (text.size() > max_options_size) throw Uncacheable(Reason::too_large, "options over 16 MiB");
    Options parsed;
    normalise(text, parsed);
    collect(text, shell, /*strict=*/true, parsed);
    if (text.find_first_of("\"'\\") != std::string_view::npos) {
        for (const Dialect& dialect : {double_quotes, double_quotes_and_escapes, no_quoting}) {
            collect(text, dialect, /*strict=*/false, parsed);
        }
    }
    for (auto* list : {&parsed.include_folders, &parsed.forced_includes, &parsed.definitions}) {
        drop_repeats(*list);
    }
    return parsed;
}

std::vector<std::string> list_options(std::string_view text) {
    std::vector<std::string> list;
    for (const Option& option : split_options(text, usual)) {
        list.push_back(std::string(option.forwarded ? to_front_end : "") +
                       std::string(option.flag) + option.argument.value);
    }
    return list;
}

std::string move_include_folders(std::string_view text, std::string_view root) {
    std::string moved;
    size_t copied = 0;
    for (const Option& option : split_options(text, usual)) {
        if (option.flag != "-I" || !os::has_root(option.argument.value)) continue;
        const std::string_view raw = option.argument.raw;
        const size_t start =
            static_cast<size_t>(raw.data() - text.data()) + raw.find(option.argument.value[0]);
        (moved += text.substr(copied, start - copied)) += root;
        copied = start + os::drive_size(option.argument.value);
    }
    return moved += text.substr(copied);
}

}  // namespace clcache
