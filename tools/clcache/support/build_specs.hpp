// What `clcache warm` is to build: from files, folders, manifests and grids of -D values.
#pragma once

#include <string>
#include <vector>

#include "os/file.hpp"

namespace clcache::cli {

struct BuildSpec {
    fs::path file;
    std::string options;
    fs::path working_folder;
    std::vector<std::string> devices;  ///< empty for those of the command line
};

constexpr size_t max_builds = 100'000;

/// A path is a kernel file, a folder to search for .cl and .spv files, or a .toml manifest.
/// `vary` holds NAME=a,b,c. Throws UsageError, naming the file and line.
std::vector<BuildSpec> find_builds(const std::vector<std::string>& paths,
                                   const std::string& options,
                                   const std::vector<std::string>& vary);

}  // namespace clcache::cli
