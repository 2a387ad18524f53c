#include "key/key.hpp"

#include "key/reason.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache {
namespace {

/// Adds the driver's variables to `parts`, and returns the build options that they carry.
std::string add_variables(const os::Environment& variables, std::string_view label,
                          const driver::Traits& traits, std::vector<NamedText>& parts) {
    std::string options;
    for (const std::string& variable : variables) {
        const std::string name(os::name_of(variable));
        if (os::is_variable_in(traits.unkeyable_variables, name) ||
            os::is_variable_in(traits.unkeyable_switches, name))
            throw Uncacheable(Reason::driver_variable, name);
        const std::string value = variable.substr(std::min(variable.size(), name.size() + 1));
        parts.push_back({std::string(label) + name, value});
        if (os::is_variable_in(traits.option_variables, name)) options += ' ' + value;
    }
    return options;
}

/// The folders that the driver searches for headers without being told to.
std::vector<std::string> system_folders(const driver::Traits& traits) {
    std::vector<std::string> folders;
    if (traits.searches_cpath) {
        for (const char* name : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"})
            folders.append_range(split(os::variable(name), os::list_separator));
    }
    folders.append_range(split(traits.system_header_folders, " "));
    return folders;
}

void add_scan(Inputs& inputs) {
    inputs.parts.push_back({"source", hex(inputs.scan.source)});
    Writer paths;
    for (const Header& header : inputs.scan.headers) {
        inputs.parts.push_back({"header " + header.name, hex(header.digest)});
        paths(header.paths);
    }
    inputs.parts.push_back({"search for headers", hex(inputs.scan.include_resolution)});
    if (inputs.scan.position_use.paths) {
        // Debug info names the working folder; __FILE__ shows a path only as it was spelled.
        if (inputs.options.debug_info) paths(fs::current_path().string());
        inputs.parts.push_back({"paths", hex(sha256(paths.bytes))});
    }
}

}  // namespace

Checksum checksum_of_binary(std::string_view binary) {
    // A driver may add a terminator to IR that is text.
    if (!binary.substr(0, 16).contains('\0'))
        binary = binary.substr(0, binary.find_last_not_of('\0') + 1);
    return checksum(binary);
}

Digest Inputs::digest() const {
    return sha256(encode(parts));
}

bool Inputs::same_as(const Inputs& other) const {
    return parts == other.parts &&
           std::ranges::equal(scan.headers, other.scan.headers, {}, &Header::stamp, &Header::stamp);
}

Inputs read_inputs(const Request& request, const driver::Traits& traits,
                   const os::Environment& at_start, const ScanFunction& scan_with) {
    Inputs inputs;
    inputs.parts.push_back({"step", std::to_string(static_cast<int>(request.step))});

    inputs.variables = driver::code_variables(traits, os::environment());
    const os::Environment earlier = driver::code_variables(traits, at_start);
    inputs.driver_options = add_variables(inputs.variables, "variable ", traits, inputs.parts);
    inputs.variables_changed = inputs.variables != earlier;
    if (inputs.variables_changed) {
        inputs.parts.push_back({"variables changed", ""});
        inputs.driver_options += add_variables(earlier, "earlier variable ", traits, inputs.parts);
    }

    for_each_piece(traits.local_configuration, " ", [&](std::string_view name) {
        if (const auto text = os::read_file(std::string(name), max_options_size))
            inputs.parts.push_back({"file " + std::string(name), hex(sha256(*text))});
    });

    inputs.options = parse_options(request.options + inputs.driver_options);
    inputs.parts.push_back({"options", hex(sha256(inputs.options.canonical))});

    if (request.kind == CodeKind::binary) {
        const Checksum sum =
            request.binary_checksum ? *request.binary_checksum : checksum_of_binary(*request.code);
        inputs.parts.push_back({"binary", hex(sum)});
    } else if (request.kind == CodeKind::il) {
        inputs.parts.push_back({"IL", hex(sha256(*request.code))});
        inputs.parts.push_back({"constants", hex(sha256(encode(request.constants)))});
    } else if (request.step != Step::link) {
        inputs.scan = scan_with(request, inputs.options,
                                {.source_folder = traits.behaviour().source_folder(),
                                 .system_folders = system_folders(traits),
                                 .positional = !inputs.driver_options.empty()});
        add_scan(inputs);
    }
    return inputs;
}

driver::BuildKind kind_of(const Request& request, const Options& options) {
    return {.separate = request.step != Step::build,
            .il = request.kind == CodeKind::il,
            .non_uniform_groups = options.non_uniform_groups};
}

void require_faithful_binary(const Request& request, const Options& options,
                             const driver::Target& target) {
    const driver::Traits& traits = *target.traits;
    const driver::BuildKind kind = kind_of(request, options);
    std::string_view lost = traits.behaviour().binary_loses(kind, target.device.driver_version);
    if (kind.separate && !traits.binary_keeps_objects) lost = "the state of objects and links";
    if (!request.constants.empty() && !traits.binary_keeps_constants)
        lost = "the specialization constants";
    if (request.kind == CodeKind::binary &&
        (kind.separate || !(request.binary_checksum || traits.caches_ir(*request.code))))
        lost = "part of what it makes from such IR";
    if (!lost.empty())
        throw Uncacheable(Reason::lossy_binary,
                          "this driver's binary may lose " + std::string(lost));
}

std::string make_salt(const driver::Traits& traits, const Inputs& inputs) {
    // A cache that goes by the preprocessed text has lost the positions that built-ins report.
    const bool needed = (traits.own_cache_misses_headers && inputs.scan.looked_for_files) ||
                        inputs.scan.position_use.through_builtins;
    return needed ? " -DCLCACHE_" + os::unique_name() : "";
}

Key make_key(const Inputs& inputs, const driver::Device& device, std::span<const Key> linked) {
    return sha256(encode(format_version, inputs.parts, device.hardware, device.driver,
                         std::vector(linked.begin(), linked.end())));
}

Checksum program_id(const Request& request, const Inputs& inputs) {
    Writer program;
    program(inputs.driver_options.empty() ? inputs.options.canonical
                                          : parse_options(request.options).canonical);
    for (const NamedText& part : inputs.parts) {
        if (part.name.starts_with("header ") ||
            matches_any("step source binary IL constants", part.name))
            program(part.text);
    }
    return checksum(program.bytes);
}

Checksum device_id(const Inputs& inputs, const driver::Device& device) {
    Writer setting;
    setting(device.hardware, device.driver);
    for (const NamedText& part : inputs.parts) {
        if (part.name.starts_with("variable ") || part.name.starts_with("file ")) setting(part);
    }
    return checksum(setting.bytes);
}

}  // namespace clcache
