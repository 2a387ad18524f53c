// What `clcache warm` is to build: from files, folders, manifests and grids of -D values.
#pragma once

#include <string>
#include <vector>

#include "driver/traits.hpp"

namespace clcache::cli {

struct BuildSpec {
    std::string file;
    std::string options;
    std::string working_folder;
    std::vector<std::string> devices;           ///< empty for those of the command line
    std::vector<std::string> work_group_sizes;  ///< such as 64 or 16x16
    static void fields(auto& self, auto& visit) {
        visit(self.file, self.options, self.working_folder, self.work_group_sizes);
    }
};

/// Throws BadInput, whose message starts with `place`.
driver::LocalSize parse_local_size(const std::string& text,
                                   const std::string& place = "--work-group-size");

/// As `driver::ir_format`, for a file that may be a source.
std::string_view ir_format_of(const fs::path& file, std::string_view content);

constexpr size_t max_builds = 100'000;

/// A path is a kernel file, a folder to search for .cl and .spv files, or a .toml manifest.
/// `vary` holds NAME=a,b,c. Throws BadInput, naming the file and line.
std::vector<BuildSpec> find_builds(const std::vector<std::string>& paths,
                                   const std::string& options, const std::vector<std::string>& vary,
                                   const std::vector<std::string>& work_group_sizes);

}  // namespace clcache::cli
