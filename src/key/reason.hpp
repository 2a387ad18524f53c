#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace clcache {

/// Why a build went uncached. The numbers are stored: add at the end only.
enum class Reason : uint8_t {
    none,
    time_macro,
    computed_include,
    unclear_text,
    unknown_option,
    unreadable_header,
    too_large,
    driver_variable,
    driver_identity,
    link_input,
    changed_during_build,
    set_aside,
    kernel_queries,
    unusual_call,
    untrusted_folder,
    internal_error,
    opted_out,
    other_layer,
    lossy_binary,
    out_of_memory,
};

constexpr std::array<std::string_view, 20> reason_names = {
    "none",
    "time_macro",
    "computed_include",
    "unclear_text",
    "unknown_option",
    "unreadable_header",
    "too_large",
    "driver_variable",
    "driver_identity",
    "link_input",
    "changed_during_build",
    "set_aside",
    "kernel_queries",
    "unusual_call",
    "untrusted_folder",
    "internal_error",
    "opted_out",
    "other_layer",
    "lossy_binary",
    "out_of_memory",
};
static_assert(reason_names.size() == static_cast<size_t>(Reason::out_of_memory) + 1);

constexpr std::string_view name_of(Reason reason) {
    const auto index = static_cast<size_t>(reason);
    return index < reason_names.size() ? reason_names[index] : "other";
}

/// Thrown where a build turns out to need the plain way.
struct Uncacheable : std::runtime_error {
    Uncacheable(Reason why, const std::string& detail) : std::runtime_error(detail), reason(why) {}
    Reason reason;
};

}  // namespace clcache
