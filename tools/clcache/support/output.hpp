// What the command line prints. Text from sources, options and logs is made harmless here.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "util/lifetime.hpp"
#include "util/text.hpp"

namespace clcache::cli {

using Json = nlohmann::ordered_json;

/// Bytes that are not UTF-8 are replaced, and all that is not ASCII is escaped.
std::string to_text(const Json& value, int indent = -1);
void print_json(const Json& value);
/// A line on standard output.
void print_line(std::string_view line);

enum class Colour { bold = 1, red = 31, green = 32, yellow = 33 };
/// Plain unless standard output is a terminal and NO_COLOR is unset.
std::string paint(std::string_view text, Colour colour);

std::string show_size(uint64_t bytes);
std::string show_duration(uint64_t micros);
std::string show_age(int64_t since_micros);
/// "1 hit", "2 hits"
std::string counted(uint64_t count, std::string_view one, std::string_view many = "");

/// A bar on standard error, if that is a terminal.
class Progress : NonCopyable {
public:
    explicit Progress(size_t total);
    ~Progress() { clear(); }
    void advance();
    /// Before other output.
    void clear() const;

private:
    void draw() const;
    size_t done_ = 0;
    size_t total_;
    bool shown_;
};

}  // namespace clcache::cli
