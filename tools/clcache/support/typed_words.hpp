// Makes sense of what a user typed. A harmless guess is acted on, and any other is only suggested.
#pragma once

#include "support/grammar.hpp"

namespace clcache::cli {

/// Turns the words after `clcache` into those of the grammar: `list` into `ls`, `help ls` into
/// `ls --help`, `--json stats` into `stats --json`. Throws BadInput if they name no command.
std::vector<std::string> standard_words(const CLI::App& grammar, std::vector<std::string> words);

/// Turns `--options=` among standard words into `--options` and an empty word. CLI11 would take
/// the next word as the value, so that `--options="$UNSET" a.cl b.cl` would not build a.cl.
void separate_empty_values(const CLI::App& grammar, std::vector<std::string>& words);

/// Says what is wrong with standard words that the parser refused, and what may have been meant.
std::string describe_mistake(const CLI::App& grammar, const std::vector<std::string>& words,
                             const CLI::ParseError& error);

}  // namespace clcache::cli
