// Writes clcache(1) from the grammar and the table of settings. The build runs this.

#include <format>
#include <print>

#include "commands/commands.hpp"
#include "support/help.hpp"

namespace clcache::cli {
namespace {

/// Text in backquotes becomes bold.
std::string roff(std::string_view text) {
    std::string out = "\\&";
    bool bold = false;
    for (const char c : text) {
        if (c == '`') bold = !bold;
        out += c == '`'    ? (bold ? "\\fB" : "\\fR")
               : c == '-'  ? "\\-"
               : c == '\'' ? "\\(aq"
               : c == '\\' ? "\\e"
                           : std::string(1, c);
    }
    return out;
}

void item(std::string_view term, std::string_view meaning) {
    std::println(".TP\n{}\n{}", roff(term), roff(meaning));
}

void describe(const CLI::App& command) {
    std::println(".SS {}\n{}.", command.get_name(), roff(command.get_description()));
    for (const CLI::Option* option : parameters_of(command))
        item(synopsis_of(*option, "`"), option->get_description() + '.');
    std::println(".PP\n.EX");
    for (const std::string& line : split(command.get_footer(), "\n")) {
        if (line.starts_with(' ')) std::println("{}", roff(trimmed(line)));
    }
    std::println(".EE");
}

}  // namespace

int manual(const CLI::App& grammar) {
    std::print(R"(.TH CLCACHE 1 "" "clcache {}"
.SH NAME
clcache \- a program binary cache for OpenCL
.SH SYNOPSIS
\fBclcache run\fR [\fIFLAGS\fR] \fB\-\-\fR \fIPROGRAM\fR [\fIARGUMENTS\fR]
.br
\fBclcache\fR \fICOMMAND\fR [\fIFLAGS\fR] [\fIARGUMENTS\fR]
.SH DESCRIPTION
Many OpenCL drivers compile every kernel again at each start.
With clcache each build happens once: later ones load its result, for as long as the source,
its headers, the options, the device and the driver stay the same.
.SH TERMS
)",
               CLCACHE_VERSION);
    for (const Term& term : glossary()) item(term.name, term.meaning);
    std::println(".SH COMMANDS");
    for (const CLI::App* command : grammar.get_subcommands(nullptr)) describe(*command);

    std::println(".SH ENVIRONMENT");
    for (const Setting& setting : all_settings()) {
        item('`' + setting.variable() + '`',
             std::string(setting.meaning) +
                 (setting.fallback.empty() ? "" : std::format(" Default: {}.", setting.fallback)));
    }
    std::println(".SH FILES");
    item("~/.config/clcache/clcache.toml",
         "Settings, named as the variables are, in lower case and without `CLCACHE_`. A variable "
         "overrides the file. `XDG_CONFIG_HOME` moves it.");
    std::print(R"(.SH EXIT STATUS
0 for success, 1 for a failure, and 2 for a wrong flag, value, manifest or setting.
\fBrun\fR ends as its program did.
.SH SEE ALSO
The manual in \fIshare/doc/clcache\fR under the installation's prefix.
)");
    return 0;
}

}  // namespace clcache::cli
