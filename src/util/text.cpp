#include "util/text.hpp"

#include <fmt/format.h>

namespace clcache {

std::string printable(std::string_view text, std::string_view keep) {
    std::string out;
    while (!text.empty()) {
        const auto lead = static_cast<uint8_t>(text[0]);
        const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc2 ? 2 : 1;
        const std::string_view letter = text.substr(0, length);
        bool fine = letter.size() == length && lead <= 0xf4 &&
                    std::all_of(letter.begin() + 1, letter.end(),
                                [](char c) { return (c & 0xc0) == 0x80; });
        if (length == 1) fine = (lead >= ' ' && lead < 0x7f) || has(keep, text[0]);
        if (fine && lead == 0xc2) fine = static_cast<uint8_t>(text[1]) >= 0xa0;  // C1 controls
        out += fine ? std::string(letter) : fmt::format("\\x{:02x}", lead);
        text.remove_prefix(fine ? length : 1);
    }
    return out;
}

}  // namespace clcache
