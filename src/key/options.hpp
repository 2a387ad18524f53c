// Build options. Drivers split them in different ways, so they are read in each way, and
// normalised only where all ways agree.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clcache {

struct Options {
    /// For the key: equal only for options that no driver can tell apart, -I folders aside.
    std::string canonical;
    bool normalised = false;  ///< otherwise `canonical` is the text as given

    /// Everything that any driver may take as such, in order.
    std::vector<std::string> include_folders;
    std::vector<std::string> forced_includes;
    std::vector<std::string> definitions;  ///< as the text after `#define`
    std::vector<std::string> undefined;

    bool debug_info = false;
    bool cxx = false;
    bool comments_may_warn = false;
    bool argument_info = false;
    bool non_uniform_groups = false;  ///< OpenCL C 2.0 or later, and not told otherwise
};

constexpr size_t max_options_size = size_t{16} << 20;

/// Throws Uncacheable for an option that might read or write files in a way not known here.
Options parse_options(std::string_view text);

/// Each option with its argument, for showing.
std::vector<std::string> list_options(std::string_view text);

/// The same options with `root` put before each absolute -I folder, in place of any drive.
std::string move_include_folders(std::string_view text, std::string_view root);

}  // namespace clcache
