// PoCL compiles each kernel again for each work-group shape that it is launched with, into
//
//     CACHE_FOLDER/PROGRAM_FOLDER/KERNEL/SHAPE/KERNEL.so
//
// and loads that file. A binary is an archive of one program folder, which loading unpacks.
#include <format>
#include <map>

#include "driver/behaviour.hpp"
#include "driver/pocl_kernel.hpp"
#include "os/module.hpp"
#include "os/process.hpp"
#include "util/text.hpp"

namespace clcache::driver {
namespace {

// The header: "poclbin", device, version, kernel count, flags, root entries, program folder.
constexpr size_t folder_offset = 36;
constexpr size_t folder_size = 41;
constexpr std::string_view uncached_prefix = "_UNCACHED_";

/// Cuts the last part off a path.
std::string_view pop(std::string_view& path) {
    const size_t slash = path.rfind('/');
    const std::string_view last = path.substr(slash + 1);
    path = path.substr(0, slash == std::string_view::npos ? 0 : slash);
    return last;
}

bool own_cache_is_on() {
    const char* value = std::getenv("POCL_KERNEL_CACHE");
    return value == nullptr || value[0] == '1';
}

class Pocl final : public Behaviour {
    fs::path source_folder() const override {
        if (std::string named = os::variable("POCL_CACHE_DIR"); !named.empty()) return named;
        const std::string xdg = os::variable("XDG_CACHE_HOME");
        const std::string home = os::variable("HOME");
        const fs::path base = !xdg.empty() ? xdg : !home.empty() ? home + "/.cache" : "/tmp";
        return base / "pocl" / (own_cache_is_on() ? "kcache" : "uncached");
    }

    /// With its cache off, PoCL deletes a program's folder when the program is released. Programs
    /// loaded from one binary would share a folder, and delete it under each other. So the binary
    /// gets a folder of its own, as a build from source has.
    void prepare_binary(std::string& binary) const override {
        if (own_cache_is_on() || program_id(binary).empty()) return;
        std::string folder = std::string(uncached_prefix) + os::unique_name();
        folder.resize(folder_size);
        binary.replace(folder_offset, folder_size, folder);
    }

    bool fix_kernel(cl_kernel kernel, cl_device_id device) const override {
        return fix_work_group_multiple(kernel, device);
    }

    /// With its cache on, PoCL finds the code that the application's launches left. With it off
    /// there is none, but a temporary cache saves a second export the work of the first.
    void prepare_worker(const fs::path& scratch) const override {
        if (own_cache_is_on()) return;
        os::set_variable("POCL_CACHE_DIR", scratch.string());
        os::set_variable("POCL_KERNEL_CACHE", "1");
    }

    /// This is the last part of the program folder.
    std::string program_id(std::string_view binary) const override {
        if (!binary.starts_with("poclbin") || binary.size() < folder_offset + folder_size)
            return "";
        std::string_view folder = binary.substr(folder_offset, folder_size);
        if (folder.back() != '\0') return "";
        folder = folder.substr(0, folder.find('\0'));
        const bool hashed = folder.size() == folder_size - 1 && folder[2] == '/';
        return hashed || folder.starts_with(uncached_prefix) ? std::string(pop(folder)) : "";
    }

    std::vector<std::string> shapes_in(std::string_view binary) const override {
        constexpr size_t longest_path = 1024;
        std::vector<std::string> ids;
        for (size_t at = binary.find(".so"); at != std::string_view::npos;
             at = binary.find(".so", at + 1)) {
            const size_t start = at - std::min(at, longest_path);
            if (const auto shape = shape_of_library(binary.substr(start, at + 3 - start)))
                ids.push_back(shape->id());
        }
        std::ranges::sort(ids);
        ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
        return ids;
    }

    /// A kernel's generic code, whose shape is 0-0-0, does not count.
    std::optional<Shape> shape_of_library(std::string_view path) const override {
        if (!path.ends_with(".so")) return std::nullopt;
        path.remove_suffix(3);
        const std::string_view file = pop(path);
        const std::string_view name = pop(path);
        const std::string_view kernel = pop(path);
        if (file != kernel || name.empty() || name[0] < '1' || name[0] > '9' ||
            std::ranges::count(name, '-') < 2) {
            return std::nullopt;
        }
        return Shape{std::string(pop(path)), std::string(kernel), std::string(name)};
    }

    /// PoCL compiles one thing at a time. It optimises, makes the shape's folder, and then
    /// generates and links the code, so the files' times measure the second half. The first half is
    /// the pause since the compile before, unless that is so long that the application did other
    /// things.
    std::vector<LateCompile> late_compiles(std::string_view binary) const override {
        if (program_id(binary).empty()) return {};
        const fs::path folder = source_folder() / binary.substr(folder_offset).data();
        std::multimap<WallClock::time_point, fs::path> files;
        for (const fs::path& file : os::matching(folder, "*/*/*.so"))
            files.emplace(os::status(file).value_or(os::FileInfo()).modified, file);
        std::vector<LateCompile> compiles;
        auto before = os::status(folder / "program.bc").value_or(os::FileInfo()).modified;
        for (const auto& [ended, file] : files) {
            const auto halfway =
                std::min(os::creation_time(file.parent_path()).value_or(ended), ended);
            const auto pause = halfway - std::exchange(before, ended);
            const auto second_half = ended - halfway;
            const std::optional<Shape> shape = shape_of_library(file.string());
            compiles.push_back(
                {shape ? shape->id() : "", ended,
                 second_half +
                     (pause >= 0s && pause <= 2 * second_half ? pause : second_half / 4)});
        }
        return compiles;
    }

    /// A grid is small if it has under 65,535 items in each dimension.
    std::vector<std::string> shapes_for(const LocalSize& size) const override {
        const std::string name = std::format("{}-{}-{}-goffs0", size[0], size[1], size[2]);
        return {name + "-smallgrid", name};
    }

    void request_shapes(const std::vector<std::string>& names) const override {
        constexpr const char* variable = "POCL_BINARY_SPECIALIZE_WG";
        os::set_variable(variable, std::format("{},{}", os::variable(variable), join(names, ",")));
    }
};

}  // namespace

const Behaviour& pocl_behaviour() {
    static constexpr Pocl behaviour;
    return behaviour;
}

}  // namespace clcache::driver
