#include "engine/other_layers.hpp"

#include <set>

#include "key/options.hpp"
#include "key/reason.hpp"
#include "os/process.hpp"
#include "util/text.hpp"

namespace clcache::engine {
namespace {

/// Each file NAME.lay in this folder names a layer's library.
void add_system_layers(const fs::path& folder, std::set<std::string>& layers) {
    try {
        os::list(folder, [&](std::string_view name, const os::FileInfo&) {
            if (name.ends_with(".lay"))
                layers.emplace(trimmed(os::read_file(folder / name, 65536).value_or("")));
        });
    } catch (const std::exception&) {  // the loader cannot read it either
    }
}

std::string find_other_layers() {
    // The loader read these when it started, which may have been before or after we were loaded.
    os::Environment variables = os::environment("OPENCL_LAYER*");
    variables.append_range(os::first_environment());
    std::set<std::string> layers;
    std::set<std::string> folders = {std::string(os::system_layers_folder)};
    for (const std::string& variable : variables) {
        const std::string_view name = os::name_of(variable);
        if (os::is_variable_in("OPENCL_LAYER_PATH", name))
            folders.insert(variable.substr(name.size() + 1));
        if (!os::is_variable_in("OPENCL_LAYERS", name)) continue;
        for (std::string& layer : split(variable.substr(name.size() + 1), os::list_separator))
            layers.insert(std::move(layer));
    }
    for (const std::string& folder : folders) add_system_layers(folder, layers);
    for (const std::string& registered : os::registry_values(os::layers_registry_key))
        layers.emplace(os::name_of(registered));
    std::string list;
    for (const std::string& layer : layers) {
        if (!layer.ends_with(os::layer_file)) list += layer + ':';
    }
    return list;
}

}  // namespace

const std::string& other_layers() {
    static const auto* const list = new std::string(find_other_layers());  // it is used at exit
    return *list;
}

void require_unchanged_source(cl_program program, const Request& request) {
    if (request.kind != CodeKind::source || other_layers().empty()) return;
    const std::string got = cl::info(program, CL_PROGRAM_SOURCE).text();
    if (!got.empty() && got != request.code->substr(0, request.code->find('\0')))
        throw Uncacheable(Reason::other_layer, "it changes the source");
}

std::string added_option(const std::string& sent, const std::string& reported) {
    if (trimmed(sent) == trimmed(reported)) return "";
    const std::vector<std::string> list = list_options(sent);
    const std::set<std::string> known(list.begin(), list.end());
    for (const std::string& option : list_options(reported)) {
        // A driver may add options of clang's own, which no layer could have passed.
        if (matches_any("-D* -U* -I* -include* -cl-*", option) && !known.contains(option))
            return option;
    }
    return "";
}

void require_unchanged_options(cl_program program, cl_device_id device,
                               const std::string& options) {
    if (other_layers().empty()) return;
    const std::string added =
        added_option(options, cl::info(program, device, CL_PROGRAM_BUILD_OPTIONS).text());
    if (!added.empty()) throw Uncacheable(Reason::other_layer, "it adds the option " + added);
}

}  // namespace clcache::engine
