#include "store/entry.hpp"

#include <algorithm>

#include "util/text.hpp"

namespace clcache {

bool Entry::improves_on(const Entry& other) const {
    if (native.empty() != other.native.empty()) return other.native.empty();
    const std::vector<std::string>& ours = description.shapes;
    const std::vector<std::string>& theirs = other.description.shapes;
    return ours != theirs && std::ranges::includes(ours, theirs);
}

void Entry::forget_source() {
    cl::Answer& log = description.answers.log;
    if (!log.bytes.empty()) log = cl::Answer::of_text(without_excerpts(log.text()));
}

std::vector<std::string> Entry::kernel_names() const {
    return split(description.answers.kernel_names.text(), ";");
}

std::vector<std::string> shape_names(const std::vector<std::string>& ids) {
    std::vector<std::string> names;
    for (const std::string& id : ids) {
        const std::string name = id.substr(id.find('/') + 1);
        if (names.size() < 8 && !std::ranges::contains(names, name)) names.push_back(name);
    }
    return names;
}

bool is_hidden_value(std::string_view value) {
    return value.starts_with('\0');  // which no variable holds
}

std::string hidden_value(const std::string& value) {
    return is_hidden_value(value) ? value : '\0' + hex(sha256(value));
}

void Entry::hide_variables() {
    std::vector<NamedText> parts = key_parts.unpack();
    std::vector<std::string> options;
    for (auto& [label, value] : parts) {
        if (!label.starts_with("variable ") && !label.starts_with("earlier variable ")) continue;
        const std::string_view name = std::string_view(label).substr(label.rfind(' ') + 1);
        if (os::is_variable_in(driver::traits_of(description.device).option_variables, name))
            options.append_range(split(value, " \t\n"));
        value = hidden_value(value);
    }
    key_parts.pack(parts);
    if (options.empty()) return;

    // A driver may repeat the options from its variables, with the application's or in the log.
    Answers& answers = description.answers;
    answers.options = cl::Answer::of_text(description.options);
    std::string& log = answers.log.bytes;
    for (const std::string& option : options) {
        for (size_t at = log.find(' ' + option); at != std::string::npos;
             at = log.find(' ' + option, at + 1)) {
            if (std::ranges::contains(std::string_view(" \n\0", 3), log[at + 1 + option.size()]))
                log.replace(at + 1, option.size(), "(hidden)");
        }
    }
}

void Entry::check() const {
    kernels.unpack();
    key_parts.unpack();
    if (binary.unpack().empty()) throw Damaged("it holds no binary");
    if (!native.empty()) native.unpack();
}

std::string Entry::to_bytes() const {
    return write_frame({Kind::entry, key, build_micros},
                       {compress(encode(description)), kernels.bytes, key_parts.bytes, binary.bytes,
                        native.bytes});
}

Entry Entry::from_bytes(std::string_view bytes, const Key& key) {
    const auto [header, sections] = read_frame(bytes, Kind::entry, key, 5);
    return {key,
            header.build_micros,
            decode<Description>(decompress(sections[0])),
            {std::string(sections[1])},
            {std::string(sections[2])},
            {std::string(sections[3])},
            {std::string(sections[4])}};
}

std::string without_excerpts(std::string_view log) {
    // Clang prints a line of source, then one with a caret, then perhaps a suggestion. Since
    // version 17 all three have a gutter, as in "   12 | ".
    std::vector<std::string_view> kept;
    bool after_caret = false;
    while (!log.empty()) {
        const std::string_view line = log.substr(0, std::min(log.find('\n'), log.size() - 1) + 1);
        log.remove_prefix(line.size());
        const size_t text = line.find_first_not_of(" 0123456789");
        const bool gutter = text != 0 && text < line.size() && line[text] == '|';
        const bool caret =
            line.contains('^') && line.find_first_not_of(" \t~^\r\n") == std::string_view::npos;
        if (caret && !kept.empty()) kept.pop_back();
        if (!gutter && !caret && !(after_caret && line.starts_with(' '))) kept.push_back(line);
        after_caret = caret;
    }
    std::string text;
    for (const std::string_view line : kept) text += line;
    return text;
}

}  // namespace clcache
