#include "support/output.hpp"

#include <nlohmann/json.hpp>

#include <format>
#include <print>

#include "os/process.hpp"
#include "util/text.hpp"

namespace clcache::cli {

std::string to_text(const Json& value, int indent) {
    return value.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

void print_json(const Json& value) {
    std::println("{}", to_text(value, 2));
}

void print_line(std::string_view line) {
    std::println("{}", printable(line, "\n\t"));
    std::fflush(stdout);  // so that it keeps its place among what `warn` prints
}

std::string paint(std::string_view text, Colour colour) {
    static const bool wanted = os::terminal_width(stdout) && os::variable("NO_COLOR").empty() &&
                               os::variable("TERM") != "dumb";
    return wanted ? std::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text)
                  : std::string(text);
}

std::string show_size(uint64_t bytes) {
    if (bytes < 1024) return std::format("{} B", bytes);
    auto size = static_cast<double>(bytes) / 1024;
    const char* unit = "KMGTPE";
    while (size >= 1024) {
        size /= 1024;
        ++unit;
    }
    return std::format("{:.1f} {}iB", size, *unit);
}

std::string show_duration(uint64_t micros) {
    const double seconds = static_cast<double>(micros) / 1e6;
    if (seconds < 0.01) return std::format("{:.1f} ms", seconds * 1000);
    if (seconds < 1) return std::format("{:.0f} ms", seconds * 1000);
    if (seconds < 120) return std::format("{:.1f} s", seconds);
    return seconds < 7200 ? std::format("{:.1f} min", seconds / 60)
                          : std::format("{:.1f} h", seconds / 3600);
}

std::string show_age(int64_t since_micros) {
    const int64_t seconds = std::max<int64_t>(unix_micros() - since_micros, 0) / 1'000'000;
    if (seconds < 120) return std::format("{}s ago", seconds);
    if (seconds < 7200) return std::format("{}m ago", seconds / 60);
    return seconds < 172'800 ? std::format("{}h ago", seconds / 3600)
                             : std::format("{}d ago", seconds / 86'400);
}

std::string counted(uint64_t count, std::string_view one, std::string_view many) {
    return count == 1     ? std::format("1 {}", one)
           : many.empty() ? std::format("{} {}s", count, one)
                          : std::format("{} {}", count, many);
}

Progress::Progress(size_t total) : total_(total), shown_(total > 1 && os::terminal_width(stderr)) {
    draw();
}

void Progress::advance() {
    ++done_;
    draw();
}

void Progress::draw() const {
    constexpr size_t width = 30;
    std::fflush(stdout);
    if (shown_)
        std::print(stderr, "\r[{:<{}}] {}/{}", std::string(width * done_ / total_, '#'), width,
                   done_, total_);
}

void Progress::clear() const {
    if (shown_) std::fputs("\r\x1b[K", stderr);
}

}  // namespace clcache::cli
