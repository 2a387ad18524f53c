// PoCL compiles each kernel again for each work-group shape that it is launched with, into
//
//     CACHE_FOLDER/PROGRAM_FOLDER/KERNEL/SHAPE/KERNEL.so
//
// and loads that file. A binary is an archive of one program folder, which loading unpacks.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/file.hpp"

namespace clcache::driver::pocl {

struct Shape {
    std::string folder;  ///< the last part of the program folder
    std::string kernel;
    std::string name;  ///< such as 64-1-1-goffs0-smallgrid

    /// How an entry lists the shapes that it holds.
    std::string id() const { return kernel + '/' + name; }
    bool operator==(const Shape&) const = default;
    static void fields(auto& self, auto& visit) { visit(self.folder, self.kernel, self.name); }
};

bool cache_enabled();
/// Also where PoCL puts the source, and so the first place that `#include "…"` tries.
fs::path cache_folder();

/// Empty for any other library, and for a kernel's generic code.
std::optional<Shape> shape_of_library(std::string_view path);
/// The ids of the shapes that a binary holds.
std::vector<std::string> shapes_in(std::string_view binary);
/// As `Shape::folder`. Empty if the binary's layout is not the known one.
std::string folder_of(std::string_view binary);

/// With its cache off, PoCL deletes a program's folder when the program is released. Programs
/// loaded from one binary would share a folder, and delete it under each other: this gives the
/// binary a folder of its own, as a build from source has.
void give_own_folder(std::string& binary);

}  // namespace clcache::driver::pocl
