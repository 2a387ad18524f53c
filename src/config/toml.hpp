// The settings file and the manifests of `clcache warm`. These functions throw BadInput.
#pragma once

#include <toml++/toml.h>

#include <format>

#include "config/values.hpp"
#include "os/file.hpp"
#include "util/text.hpp"

namespace clcache {

/// "FILE:LINE"
inline std::string place_of(const toml::source_region& where) {
    return std::format("{}:{}", where.path ? *where.path : "", where.begin.line);
}

constexpr uint64_t settings_limit_mib = 1;

inline std::string read_toml_text(const fs::path& path, uint64_t limit_mib) try {
    std::string text = os::read_file(path, limit_mib << 20).value_or("");
    if (text.find('\0') != std::string::npos)
        throw BadInput(path.string() + " is not UTF-8 text: was it saved as UTF-16?");
    return text;
} catch (const std::length_error&) {
    throw BadInput(std::format("{} is over {} MiB", path.string(), limit_mib));
}

inline toml::table parse_toml(std::string_view text, const fs::path& path) try {
    return toml::parse(text, path.string());
} catch (const toml::parse_error& error) {
    throw BadInput(std::format("{}: {}", place_of(error.source()), error.description()));
}

inline toml::table read_toml(const fs::path& path, uint64_t limit_mib) {
    return parse_toml(read_toml_text(path, limit_mib), path);
}

/// One value as text, or each of a list.
inline std::vector<std::string> texts_of(const toml::node& node) {
    if (const auto* text = node.as_string()) return {text->get()};
    if (const auto* number = node.as_integer()) return {std::to_string(number->get())};
    if (!node.is_array())
        throw BadInput(place_of(node.source()) + ": expected a whole number or text in quotes");
    std::vector<std::string> all;
    for (const toml::node& item : *node.as_array()) all.append_range(texts_of(item));
    return all;
}

}  // namespace clcache
