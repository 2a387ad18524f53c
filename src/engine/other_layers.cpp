#include "engine/other_layers.hpp"

#include <set>

#include "key/options.hpp"
#include "key/reason.hpp"
#include "os/process.hpp"
#include "util/text.hpp"

namespace clcache::engine {
namespace {

bool has_other_layers() {
    const std::vector<std::string> layers = split(os::variable("OPENCL_LAYERS"), ":");
    return std::any_of(layers.begin(), layers.end(),
                       [](const std::string& layer) { return !layer.ends_with(layer_file); });
}

}  // namespace

void require_unchanged_source(cl_program program, const Request& request) {
    if (request.il || !has_other_layers()) return;
    const std::string got = cl::info(program, CL_PROGRAM_SOURCE).text();
    if (!got.empty() && got != request.code->substr(0, request.code->find('\0')))
        throw Uncacheable(Reason::other_layer, "it changes the source");
}

void require_unchanged_options(cl_program program, cl_device_id device,
                               const std::string& options) {
    if (!has_other_layers()) return;
    const std::vector<std::string> sent = list_options(options);
    const std::set<std::string> known(sent.begin(), sent.end());
    for (const std::string& option :
         list_options(cl::info(program, device, CL_PROGRAM_BUILD_OPTIONS).text())) {
        // PoCL adds options of clang's own, which no layer could have passed.
        if (listed("-D* -U* -I* -include* -cl-*", option) && !known.contains(option))
            throw Uncacheable(Reason::other_layer, "it adds the option " + option);
    }
}

}  // namespace clcache::engine
