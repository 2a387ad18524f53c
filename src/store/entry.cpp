#include "store/entry.hpp"

#include "store/frame.hpp"
#include "util/text.hpp"

namespace clcache {

template <class T>
void Packed<T>::pack(const T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
        bytes = compress(value);
    } else {
        bytes = compress(encode(value));
    }
}

template <class T>
T Packed<T>::unpack() const {
    if constexpr (std::is_same_v<T, std::string>) {
        return decompress(bytes);
    } else {
        return decode<T>(decompress(bytes));
    }
}

template struct Packed<std::string>;
template struct Packed<std::vector<KernelAnswers>>;
template struct Packed<std::vector<NamedText>>;

bool Entry::improves_on(const Entry& other) const {
    if (native.empty() != other.native.empty()) return other.native.empty();
    const std::vector<std::string>& ours = description.shapes;
    const std::vector<std::string>& theirs = other.description.shapes;
    return ours != theirs && std::includes(ours.begin(), ours.end(), theirs.begin(), theirs.end());
}

void Entry::forget_source() {
    cl::Answer& log = description.answers.log;
    if (!log.bytes.empty()) log = cl::Answer::of_text(without_excerpts(log.text()));
}

void Entry::check() const {
    kernels.unpack();
    key_parts.unpack();
    if (binary.unpack().empty()) throw Damaged("it holds no binary");
    if (!native.empty()) native.unpack();
}

std::string Entry::to_bytes() const {
    return seal({Kind::entry, key, build_micros}, {compress(encode(description)), kernels.bytes,
                                                   key_parts.bytes, binary.bytes, native.bytes});
}

Entry Entry::from_bytes(std::string_view bytes, const Key& key) {
    const auto [header, sections] = unseal(bytes, Kind::entry, key, 5);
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
            has(line, '^') && line.find_first_not_of(" \t~^\r\n") == std::string_view::npos;
        if (caret && !kept.empty()) kept.pop_back();
        if (!gutter && !caret && !(after_caret && line.starts_with(' '))) kept.push_back(line);
        after_caret = caret;
    }
    std::string text;
    for (const std::string_view line : kept) text += line;
    return text;
}

}  // namespace clcache
