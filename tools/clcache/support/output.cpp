#include "support/output.hpp"

#include <nlohmann/json.hpp>

#include "os/process.hpp"
#include "util/text.hpp"

namespace clcache::cli {

std::string to_text(const Json& value, int indent) {
    return value.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

void print_json(const Json& value) {
    fmt::print("{}\n", to_text(value, 2));
}

void print_line(std::string_view line) {
    fmt::print("{}\n", printable(line, "\n\t"));
    std::fflush(stdout);  // so that it keeps its place among what `warn` prints
}

std::string paint(std::string_view text, Colour colour) {
    static const bool wanted = os::terminal_width(stdout) && os::variable("NO_COLOR").empty() &&
                               os::variable("TERM") != "dumb";
    return wanted ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text)
                  : std::string(text);
}

std::string show_size(uint64_t bytes) {
    if (bytes < 1024) return fmt::format("{} B", bytes);
    auto size = static_cast<double>(bytes) / 1024;
    const char* unit = "KMGTPE";
    for (; size >= 1024; size /= 1024) ++unit;
    return fmt::format("{:.1f} {}iB", size, *unit);
}

std::string show_duration(uint64_t micros) {
    const double seconds = static_cast<double>(micros) / 1e6;
    if (seconds < 0.01) return fmt::format("{:.1f} ms", seconds * 1000);
    if (seconds < 1) return fmt::format("{:.0f} ms", seconds * 1000);
    if (seconds < 120) return fmt::format("{:.1f} s", seconds);
    return seconds < 7200 ? fmt::format("{:.1f} min", seconds / 60)
                          : fmt::format("{:.1f} h", seconds / 3600);
}

std::string show_age(int64_t since_micros) {
    const int64_t seconds = std::max<int64_t>(unix_micros() - since_micros, 0) / 1'000'000;
    if (seconds < 120) return fmt::format("{}s ago", seconds);
    if (seconds < 7200) return fmt::format("{}m ago", seconds / 60);
    return seconds < 172'800 ? fmt::format("{}h ago", seconds / 3600)
                             : fmt::format("{}d ago", seconds / 86'400);
}

std::string counted(uint64_t count, std::string_view one, std::string_view many) {
    return count == 1     ? fmt::format("1 {}", one)
           : many.empty() ? fmt::format("{} {}s", count, one)
                          : fmt::format("{} {}", count, many);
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
        fmt::print(stderr, "\r[{:<{}}] {}/{}", std::string(width * done_ / total_, '#'), width,
                   done_, total_);
}

void Progress::clear() const {
    if (shown_) std::fputs("\r\x1b[K", stderr);
}

}  // namespace clcache::cli
