#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace clcache {

/// Why a build went uncached. The numbers are stored: add at the end only.
// clang-format off
#define CLCACHE_REASONS(X) \
    X(none) X(time_macro) X(computed_include) X(unclear_text) \
    X(unknown_option) X(unreadable_header) X(too_large) X(driver_variable) \
    X(driver_identity) X(link_input) X(changed_during_build) X(set_aside) \
    X(kernel_queries) X(unusual_call) X(untrusted_folder) X(internal_error) \
    X(opted_out) X(other_layer) X(lossy_binary) X(out_of_memory)
// clang-format on
#define CLCACHE_ENUMERATOR(name) name,
#define CLCACHE_TEXT(name) std::string_view(#name),
enum class Reason : uint8_t { CLCACHE_REASONS(CLCACHE_ENUMERATOR) };
constexpr std::array reason_names = {CLCACHE_REASONS(CLCACHE_TEXT)};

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
