#pragma once

#include <doctest/doctest.h>

#include <fstream>
#include <ostream>

#include "os/file.hpp"

namespace clcache {

/// Works in an empty folder while it lives.
class Scratch {
public:
    Scratch() { fs::current_path(folder_.path()); }
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch() {
        std::error_code ignored;
        fs::current_path(before_, ignored);
    }

    const fs::path& path() const { return folder_.path(); }
    void write(const fs::path& name, std::string_view text) const {
        fs::create_directories((path() / name).parent_path());
        std::ofstream(path() / name, std::ios::binary) << text;
    }

private:
    fs::path before_ = fs::current_path();
    os::TemporaryFolder folder_;
};

}  // namespace clcache
