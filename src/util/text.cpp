#include "util/text.hpp"

#include <algorithm>
#include <format>
#include <print>
#include <ranges>

namespace clcache {

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view space = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
    return text.substr(0, text.find_last_not_of(space) + 1);
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
    return pieces | std::views::join_with(separator) | std::ranges::to<std::string>();
}

std::string lower(std::string_view text) {
    std::string word(text);
    for (char& c : word) c = c >= 'A' && c <= 'Z' ? char(c | 0x20) : c;
    return word;
}

std::string printable(std::string_view text, std::string_view keep) {
    std::string out;
    while (!text.empty()) {
        const auto lead = static_cast<uint8_t>(text[0]);
        const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc2 ? 2 : 1;
        const std::string_view letter = text.substr(0, length);
        bool fine = letter.size() == length && lead <= 0xf4 &&
                    std::all_of(letter.begin() + 1, letter.end(),
                                [](char c) { return (c & 0xc0) == 0x80; });
        if (length == 1)
            fine = (lead >= ' ' && lead < 0x7f) || std::ranges::contains(keep, text[0]);
        if (fine && lead == 0xc2) fine = static_cast<uint8_t>(text[1]) >= 0xa0;  // C1 controls
        out += fine ? std::string(letter) : std::format("\\x{:02x}", lead);
        text.remove_prefix(fine ? length : 1);
    }
    return out;
}

void print_to_stderr(std::string_view line) try {
    std::println(stderr, "{}", line);  // unlike fputs, it shows UTF-8 on a Windows console
} catch (const std::system_error&) {   // there is nowhere left to say so
}

void warn(std::string_view message) {
    print_to_stderr("clcache: " + printable(message, "\n\t"));
}

}  // namespace clcache
