// The command line's grammar as plain data, for the manual page and for completion.
#pragma once

#include <string>
#include <vector>

namespace clcache::cli {

struct Parameter {
    std::vector<std::string> flags;  ///< such as -j and --jobs; none if it goes by its position
    std::string value;               ///< such as DIR or {a,b}; empty if it takes none
    std::string about;
};

struct Usage {
    std::string command;
    std::string about;
    std::vector<Parameter> parameters;
    std::vector<std::string> examples;
};

}  // namespace clcache::cli
