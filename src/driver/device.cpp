#include "driver/device.hpp"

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

// An application may bring its own copy of any of these, and none generates code.
constexpr std::string_view runtime_libraries =
    "ld-linux* libc.so* libm.so* libdl.so* librt.so* libpthread.so* libgcc_s.so* libstdc++.so* "
    "libc++* libgomp.so* libatomic.so* libz.so* libzstd.so* liblzma.so* libtbb* libhwloc.so* "
    "libnuma.so* libxml2.so* libtinfo* libedit.so* libffi.so* libexpat.so* libicu* libOpenCL*";

/// The driver's library, then the compiler's that it is linked with.
std::vector<os::Module> driver_modules(cl_device_id device, const Traits& traits) {
    const auto* code = reinterpret_cast<const void*>(cl::table_of(device).clBuildProgram);
    const std::vector<os::Module> loaded = os::modules();
    std::vector<os::Module> found;
    const auto add = [&](auto matches) {
        const auto module = std::find_if(loaded.begin(), loaded.end(), matches);
        if (module != loaded.end() && std::none_of(found.begin(), found.end(), matches)) {
            found.push_back(*module);
        }
    };
    add([&](const os::Module& module) { return module.holds(code); });
    if (found.empty()) throw std::runtime_error("the driver's library was not found");
    for (size_t next = 0; next < found.size();) {  // it grows as we go
        for (const std::string& name : std::vector(found[next++].needed)) {
            if (traits.compiler_libraries.empty() ? !listed(runtime_libraries, name)
                                                  : listed(traits.compiler_libraries, name)) {
                add([&](const os::Module& module) { return module.soname == name; });
            }
        }
    }
    return found;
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

std::string identify_code(const std::vector<os::Module>& modules, const Traits& traits,
                          const Memo& memo) {
    Writer identity;
    Writer stamps;
    std::map<os::FileId, fs::path> files;
    const auto add_file = [&](const fs::path& path) {
        const auto status = os::status(path);
        if (!status || !status->regular || !files.emplace(status->id, path).second) return;
        stamps(path.filename().native(), status->stamp());
    };
    for (const os::Module& module : modules) {
        identity(module.build_id);
        if (!module.build_id.empty()) continue;
        if (!os::status(module.path) || os::was_replaced(module)) {
            throw std::runtime_error(module.path + " was replaced after it was loaded");
        }
        add_file(module.path);
    }
    const fs::path folder = fs::path(modules.front().path).parent_path();
    for_each_piece(traits.companions, " ", [&](std::string_view pattern) {
        for (const fs::path& path : os::matching(folder, pattern)) add_file(path);
    });
    if (!files.empty()) identity(memo(sha256(stamps.bytes), [&] { return hash_contents(files); }));
    return identity.bytes;
}

}  // namespace

Target identify(cl_device_id device, const Memo& memo) {
    auto* platform = cl::info(device, CL_DEVICE_PLATFORM).as<cl_platform_id>();
    const bool cpu =
        (cl::info(device, CL_DEVICE_TYPE).as<cl_device_type>() & CL_DEVICE_TYPE_CPU) != 0;

    Device described;
    described.name = cl::info(device, CL_DEVICE_NAME).text();
    described.platform = cl::info(platform, CL_PLATFORM_NAME).text();
    described.driver_version = cl::info(device, CL_DRIVER_VERSION).text();
    const Traits& traits = traits_for(described.platform, cpu);

    Writer facts;
    for (const cl_device_info name : device_facts) facts(cl::info(device, name));
    // What follows each name's end is not initialised.
    for (const auto& feature :
         cl::info(device, CL_DEVICE_OPENCL_C_FEATURES).list<cl_name_version>()) {
        facts(std::string_view(feature.name, strnlen(feature.name, sizeof feature.name)));
    }
    if (cpu) facts(os::cpu_features());
    described.hardware = sha256(facts.bytes);

    const std::vector<os::Module> modules = driver_modules(device, traits);
    described.library = fs::absolute(modules.front().path);
    described.driver =
        sha256(encode(described.platform, cl::info(platform, CL_PLATFORM_VERSION),
                      described.driver_version, identify_code(modules, traits, memo)));
    return {std::move(described), &traits};
}

os::Environment code_variables(const Traits& traits, const os::Environment& environment) {
    os::Environment found;
    for (const std::string& variable : environment) {
        const std::string_view name = os::name_of(variable);
        if ((listed(traits.variables, name) || listed(traits.unkeyable_variables, name)) &&
            !listed(traits.harmless, name)) {
            found.push_back(variable);
        }
    }
    std::sort(found.begin(), found.end());
    return found;
}

}  // namespace clcache::driver
