// An entry: one binary for one kind of device, with all that the build from source answered.
#pragma once

#include <algorithm>
#include <array>

#include "driver/device.hpp"
#include "store/frame.hpp"

namespace clcache {

constexpr std::array<cl_kernel_arg_info, 5> argument_queries = {
    CL_KERNEL_ARG_ADDRESS_QUALIFIER, CL_KERNEL_ARG_ACCESS_QUALIFIER, CL_KERNEL_ARG_TYPE_NAME,
    CL_KERNEL_ARG_TYPE_QUALIFIER, CL_KERNEL_ARG_NAME};
constexpr std::array<cl_kernel_work_group_info, 5> work_group_queries = {
    CL_KERNEL_WORK_GROUP_SIZE, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, CL_KERNEL_LOCAL_MEM_SIZE,
    CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, CL_KERNEL_PRIVATE_MEM_SIZE};

struct KernelAnswers {
    std::string name;
    cl::Answer attributes;
    std::vector<cl::Answer> arguments;   ///< `argument_queries` for each argument in turn
    std::vector<cl::Answer> work_group;  ///< `work_group_queries`, before any argument was set

    /// `query` is one of `work_group_queries`.
    const cl::Answer& work_group_info(cl_kernel_work_group_info query) const {
        return work_group.at(static_cast<size_t>(std::ranges::find(work_group_queries, query) -
                                                 work_group_queries.begin()));
    }

    static void fields(auto& self, auto& visit) {
        visit(self.name, self.attributes, self.arguments, self.work_group);
    }
};

/// The answers that a program made from a binary may give differently.
struct Answers {
    cl::Answer options;
    cl::Answer log;
    cl::Answer binary_type;
    cl::Answer global_variable_size;
    cl::Answer kernel_count;
    cl::Answer kernel_names;
    /// For an object or library that has no kernels to give: how asking for one ends.
    cl_int create_kernel_status = CL_SUCCESS;

    bool is_executable() const {
        return binary_type.as<cl_program_binary_type>() == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
    }

    static void fields(auto& self, auto& visit) {
        visit(self.options, self.log, self.binary_type, self.global_variable_size,
              self.kernel_count, self.kernel_names, self.create_kernel_status);
    }
};

struct Description {
    Step step = Step::build;
    std::string application;
    std::string options;
    driver::Device device;
    int64_t created = 0;              ///< microseconds since 1970
    std::vector<std::string> shapes;  ///< the work-group shapes in the binary, sorted
    bool finished = false;            ///< no job can improve the entry
    Answers answers;

    static void fields(auto& self, auto& visit) {
        visit(self.step, self.application, self.options, self.device, self.created, self.shapes,
              self.finished, self.answers);
    }
};

/// A value that stays compressed until someone needs it, as most hits need little of an entry.
template <class T>
struct Packed {
    std::string bytes;
    void pack(const T& value) { bytes = compress(encode(value)); }
    T unpack() const { return decode<T>(decompress(bytes)); }
};
/// The same for a binary, which needs no encoding.
struct PackedBinary {
    std::string bytes;
    bool empty() const { return bytes.empty(); }
    void pack(std::string_view binary) { bytes = compress(binary); }
    std::string unpack() const { return decompress(bytes); }
};

struct Entry {
    Key key{};
    uint64_t build_micros = 0;
    Description description;
    Packed<std::vector<KernelAnswers>> kernels;
    Packed<std::vector<NamedText>> key_parts;
    PackedBinary binary;  ///< what CL_PROGRAM_BINARIES gave
    PackedBinary native;  ///< faster to load in its place; may be empty

    bool is_executable() const { return description.answers.is_executable(); }
    std::vector<std::string> kernel_names() const;

    /// Whether it has native code or shapes that another for its key lacks, and is no worse.
    bool improves_on(const Entry& other) const;

    /// Takes the lines of source out of the log.
    void forget_source();
    /// Replaces the values of the driver's variables with their hashes, as they may be secrets.
    void hide_variables();
    /// Unpacks every section. Throws Damaged.
    void check() const;

    /// A frame with five zstd sections: the members from `description` on.
    std::string to_bytes() const;
    /// Throws Damaged or NewerFormat.
    static Entry from_bytes(std::string_view bytes, const Key& key);
};

/// The first eight distinct names among shapes' ids. A driver compiles each for every kernel.
std::vector<std::string> shape_names(const std::vector<std::string>& ids);

/// A variable's value as `Entry::hide_variables` leaves it. One that is hidden stays as it is.
std::string hidden_value(const std::string& value);
bool is_hidden_value(std::string_view value);

/// A build log without the lines of source that it quotes.
std::string without_excerpts(std::string_view log);

}  // namespace clcache
