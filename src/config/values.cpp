#include "config/values.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "os/users.hpp"
#include "util/text.hpp"

namespace clcache {
namespace {

struct Quantity {
    std::optional<double> number;  ///< never negative
    std::string unit;              ///< in lower case

    explicit Quantity(std::string_view text) {
        text = trimmed(text);
        double value = 0;
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value,
                                                  std::chars_format::fixed);
        if (error == std::errc() && value >= 0) number = value;
        unit = lower(trimmed(text.substr(static_cast<size_t>(end - text.data()))));
    }
};

}  // namespace

bool parse_switch(std::string_view text) {
    const std::string word = lower(trimmed(text));
    if (matches_any("1 true yes on", word)) return true;
    if (matches_any("0 false no off", word)) return false;
    throw BadInput("expected 1 or 0 (or true, false, yes, no, on, off)");
}

uint64_t parse_size(std::string_view text) {
    const Quantity given(text);
    double number = given.number.value_or(HUGE_VAL);
    std::string_view unit = given.unit;
    if (const size_t power = std::string_view("kmgt").find(unit.substr(0, 1));
        !unit.empty() && power != std::string_view::npos) {
        unit.remove_prefix(1);
        number *= std::pow(unit == "b" ? 1000 : 1024, power + 1);
        if (unit.starts_with('i')) unit.remove_prefix(1);
    }
    if (!(unit.empty() || unit == "b") || number >= 1e18)
        throw BadInput("expected a size such as 500MB, 2 GiB or 1.5g");
    return static_cast<uint64_t>(number);
}

Micros parse_age(std::string_view text) {
    constexpr std::array<std::pair<std::string_view, double>, 5> units = {
        {{"s", 1},
         {"m min", 60},
         {"h hour hours", 3600},
         {"d day days", 86400},
         {"w week weeks", 604800}}};
    const Quantity given(text);
    if (given.number == 0 && given.unit.empty()) return {};
    // A capital M may mean months.
    for (const auto& [names, seconds] : units) {
        if (given.number && *given.number < 1e7 && matches_any(names, given.unit) &&
            !trimmed(text).ends_with('M'))
            return Micros(static_cast<int64_t>(*given.number * seconds * 1e6));
    }
    throw BadInput("expected an age such as 90s, 15m, 12h, 30d or 2w");
}

fs::path parse_path(const std::string& text) {
    const fs::path home = os::home_folder();
    return os::absolute(text.starts_with("~/") && !home.empty() ? home.string() + text.substr(1)
                                                                : text);
}

}  // namespace clcache
