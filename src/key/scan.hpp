// Finds every file that the compiler could read: each directive in each branch, through each
// place where a driver might look. Too many files cost a rare miss; too few, a wrong result.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "key/options.hpp"
#include "key/position_use.hpp"
#include "key/request.hpp"
#include "os/file.hpp"

namespace clcache {

constexpr uint64_t max_source_size = uint64_t{256} << 20;  ///< with all headers
constexpr int max_include_depth = 200;

/// Where a driver looks besides the working folder, the -I folders and the includer's own.
struct SearchPlaces {
    fs::path source_folder;                   ///< where it puts the program's text; may be empty
    std::vector<std::string> system_folders;  ///< searched after the -I folders
    bool positional = false;                  ///< the place of each -I folder in the list counts
};

struct Header {
    std::string name;                ///< as first asked for
    std::vector<std::string> paths;  ///< each way that it was reached
    std::string text;
    std::string stamp;  ///< differs after any write
    Digest digest{};

    static void fields(auto& self, auto& visit) { visit(self.name, self.paths, self.digest); }
};

struct Scan {
    Digest source{};
    std::vector<Header> headers;
    /// Which directive finds which header in what kind of place, without the places' names.
    Digest include_resolution{};
    PositionUse position_use;
    bool looked_for_files = false;

    // With the headers, these are all that the scan learned from the file system.
    std::vector<std::string> absent;                ///< the paths that led to no file
    std::vector<std::vector<std::string>> folders;  ///< the headers', each under all of its names
    /// The digits of PyOpenCL's random name, if those are in the key.
    std::string decoy;

    static void fields(auto& self, auto& visit) {
        visit(self.source, self.headers, self.include_resolution, self.position_use.paths,
              self.position_use.columns, self.position_use.through_builtins, self.looked_for_files,
              self.absent, self.folders, self.decoy);
    }
};

/// Throws Uncacheable.
Scan scan(const Request& request, const Options& options, const SearchPlaces& places);

/// PyOpenCL ends each source with a variable of a random name, against caches that miss headers.
/// These are the random digits, as a part of the request's code. Usually there are none.
std::string_view decoy_digits(const Request& request);

/// Reads a header's text and stamp. Throws Uncacheable if it is not as `status` says.
void read_header(const os::File& file, const os::FileInfo& status, Header& header);

}  // namespace clcache
