#include "driver/device.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "os/module.hpp"
#include "os/threads.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache::driver {
namespace {

// What a compiler can see of a device. Clocks, memory sizes and unit counts are left out: they
// differ between equal devices and between runs.
constexpr std::array<cl_device_info, 15> device_facts = {
    CL_DEVICE_NAME,
    CL_DEVICE_VENDOR,
    CL_DEVICE_VERSION,
    CL_DEVICE_PROFILE,
    CL_DEVICE_OPENCL_C_VERSION,
    CL_DEVICE_EXTENSIONS,
    CL_DEVICE_ADDRESS_BITS,
    CL_DEVICE_ENDIAN_LITTLE,
    CL_DEVICE_IMAGE_SUPPORT,
    CL_DEVICE_SINGLE_FP_CONFIG,
    CL_DEVICE_DOUBLE_FP_CONFIG,
    CL_DEVICE_MAX_WORK_GROUP_SIZE,
    CL_DEVICE_LOCAL_MEM_SIZE,
    CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE,
    CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT,
};

bool is_cpu(cl_device_id device) {
    return (cl::info(device, CL_DEVICE_TYPE).as<cl_device_type>() & CL_DEVICE_TYPE_CPU) != 0;
}

void require_unreplaced(const os::Module& module) {
    if (!os::status(module.path) || os::was_replaced(module))
        throw std::runtime_error(module.path + " was replaced after it was loaded");
}

/// The driver's library, then the loaded libraries that make up its compiler.
std::vector<os::Module> driver_modules(const std::vector<os::Module>& loaded, cl_device_id device,
                                       const Traits& traits) {
    const auto* code = reinterpret_cast<const void*>(cl::table_of(device).clBuildProgram);
    std::vector<os::Module> found;
    const auto add_first = [&](auto matches) {
        const auto module = std::ranges::find_if(loaded, matches);
        if (module != loaded.end() && std::ranges::none_of(found, matches)) {
            found.push_back(*module);
        }
    };
    add_first([&](const os::Module& module) { return module.holds(code); });
    if (found.empty()) throw std::runtime_error("the driver's library was not found");
    for_each_piece(traits.opened_compiler, " ", [&](std::string_view name) {
        // If an application has brought a second copy, either may be the driver's.
        const size_t before = found.size();
        std::ranges::copy_if(loaded, std::back_inserter(found), [&](const os::Module& module) {
            return matches_any(name, module.name);
        });
        if (found.size() == before)
            throw std::runtime_error("the driver has not loaded its compiler " + std::string(name));
    });
    for (size_t next = 0; next < found.size();) {  // it grows as we go
        for (const std::string& name : std::vector(found[next++].dependencies)) {
            if (traits.linked_compiler.empty() ? !matches_any(runtime_libraries, name)
                                               : matches_any(traits.linked_compiler, name)) {
                add_first([&](const os::Module& module) { return module.name == name; });
            }
        }
    }
    return found;
}

/// The files that the driver has opened, or will open, for `Traits::compiler_on_demand`.
std::vector<fs::path> on_demand_files(const std::vector<os::Module>& loaded,
                                      const os::Module& driver, const Traits& traits) {
    std::vector<fs::path> files;
    for_each_piece(traits.compiler_on_demand, " ", [&](std::string_view name) {
        const auto module = std::ranges::find(loaded, name, &os::Module::name);
        if (module != loaded.end()) require_unreplaced(*module);
        fs::path file =
            module != loaded.end() ? fs::path(module->path) : os::find_library(name, {driver});
        if (file.empty())
            file = fs::path(driver.path).replace_filename(name);  // through a built-in search path
        if (os::status(file)) files.push_back(std::move(file));
    });
    if (files.empty() && !traits.compiler_on_demand.empty() && traits.opened_compiler.empty())
        throw std::runtime_error("the driver's compiler was not found");
    return files;
}

/// Hundreds of megabytes, at each start with an empty cache, so all processors read them.
std::string hash_contents(const std::map<os::FileId, fs::path>& paths) {
    constexpr uint64_t piece_size = uint64_t{256} << 10;
    struct Piece {
        const os::File* file;
        uint64_t offset;
        Checksum* sum;
    };
    std::deque<os::File> files;
    std::deque<std::vector<Checksum>> sums;
    std::vector<Piece> pieces;
    for (const auto& item : paths) {
        const os::File& file = files.emplace_back(os::File::open(item.second).value());
        uint64_t offset = 0;
        for (Checksum& sum : sums.emplace_back(file.status().size / piece_size + 1))
            pieces.push_back({&file, std::exchange(offset, offset + piece_size), &sum});
    }
    os::in_parallel(pieces.size(), 16, [&](size_t i) {
        std::string buffer(piece_size, '\0');
        *pieces[i].sum = checksum(pieces[i].file->read(pieces[i].offset, buffer));
    });
    std::set<Checksum> wholes;  // sorted, as names and inodes differ between equal machines
    for (const std::vector<Checksum>& of_file : sums) wholes.insert(checksum(encode(of_file)));
    return encode(std::vector(wholes.begin(), wholes.end()));
}

std::string identify_code(const std::vector<os::Module>& modules,
                          const std::vector<fs::path>& on_demand, const Traits& traits,
                          const Memo& memo) {
    Writer identity;
    Writer stamps;
    std::map<os::FileId, fs::path> files;
    const auto add_file = [&](const fs::path& path) {
        const auto status = os::status(path);
        if (!status || !status->regular || !files.emplace(status->id, path).second) return;
        stamps(path.filename().string(), status->stamp());
    };
    for (const os::Module& module : modules) {
        identity(module.identity);
        if (!module.identity.empty()) continue;
        require_unreplaced(module);
        add_file(module.path);
    }
    const fs::path folder = fs::path(modules.front().path).parent_path();
    for (const fs::path& path : on_demand) add_file(path);
    for_each_piece(traits.data_files, " ", [&](std::string_view pattern) {
        for (const fs::path& path : os::matching(folder, pattern)) add_file(path);
    });
    if (!files.empty()) identity(memo(sha256(stamps.bytes), [&] { return hash_contents(files); }));
    for_each_piece(traits.registry_keys, " ", [&](std::string_view key) {
        for (const std::string& setting : os::registry_values(key)) identity(key, setting);
    });
    return identity.bytes;
}

}  // namespace

Target identify(cl_device_id device, const Memo& memo) {
    auto* platform = cl::info(device, CL_DEVICE_PLATFORM).as<cl_platform_id>();
    const bool cpu = is_cpu(device);
    Device described;
    described.name = cl::info(device, CL_DEVICE_NAME).text();
    described.platform = cl::info(platform, CL_PLATFORM_NAME).text();
    described.driver_version = cl::info(device, CL_DRIVER_VERSION).text();
    const Traits& traits = traits_for(described.platform, cpu);

    Writer facts;
    for (const cl_device_info name : device_facts) {
        // The profile follows from the rest, and AMD's offline devices crash when asked for it.
        // Its usual value keeps its place, which is part of the format.
        facts(name == CL_DEVICE_PROFILE ? cl::Answer::of_text("FULL_PROFILE")
                                        : cl::info(device, name));
    }
    // What follows each name's end is not initialised.
    for (const auto& feature :
         cl::info(device, CL_DEVICE_OPENCL_C_FEATURES).list<cl_name_version>()) {
        facts(std::string_view(feature.name, strnlen(feature.name, sizeof feature.name)));
    }
    if (cpu) facts(os::cpu_features());
    described.hardware = sha256(facts.bytes);

    const std::vector<os::Module> loaded = os::modules();
    const std::vector<os::Module> modules = driver_modules(loaded, device, traits);
    const std::vector<fs::path> on_demand = on_demand_files(loaded, modules.front(), traits);
    described.library = os::absolute(modules.front().path).string();
    described.driver =
        sha256(encode(described.platform, cl::info(platform, CL_PLATFORM_VERSION),
                      described.driver_version, identify_code(modules, on_demand, traits, memo)));
    Target target{std::move(described), &traits};
    for (const fs::path& file : on_demand)
        target.expected_compiler.push_back(os::status(file).value().id);
    return target;
}

bool loaded_expected_compiler(const Target& target) {
    const std::string_view names = target.traits->compiler_on_demand;
    for (const os::Module& module : names.empty() ? std::vector<os::Module>() : os::modules()) {
        if (matches_any(names, module.name) &&
            !std::ranges::contains(target.expected_compiler,
                                   os::status(module.path).value_or(os::FileInfo()).id))
            return false;
    }
    return true;
}

const Traits& traits_of(cl_device_id device) {
    auto* platform = cl::info(device, CL_DEVICE_PLATFORM).as<cl_platform_id>();
    return traits_for(cl::info(platform, CL_PLATFORM_NAME).text(), is_cpu(device));
}

const Traits& traits_of(const Device& device) {
    // Only Intel's platforms share the start of a name, and that of the GPUs ends in "Graphics".
    return traits_for(device.platform, !device.platform.ends_with("Graphics"));
}

bool own_cache_is_on(const Traits& traits) {
    const std::string_view off = traits.own_cache_off;
    return !off.empty() && !matches_any(off.substr(off.find('=') + 1),
                                        os::variable(std::string(os::name_of(off)).c_str()));
}

os::Environment code_variables(const Traits& traits, const os::Environment& environment) {
    os::Environment found;
    for (const std::string& variable : environment) {
        const std::string_view name = os::name_of(variable);
        const bool counts = os::is_variable_in(traits.unkeyable_switches, name)
                                ? variable.substr(name.size()) != "=0"
                                : os::is_variable_in(traits.variables, name) ||
                                      os::is_variable_in(traits.unkeyable_variables, name);
        if (counts && !os::is_variable_in(traits.harmless, name)) found.push_back(variable);
    }
    std::ranges::sort(found);
    return found;
}

}  // namespace clcache::driver
