// OpenCL as clcache calls it: one table for whatever is below, one handle type, and one helper
// for clGet*Info in each direction.
#pragma once

#include <CL/cl_icd.h>

#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "util/lifetime.hpp"

namespace clcache::cl {

/// What is below clcache in the library and the command line: the loader, or a worker's driver.
inline cl_icd_dispatch process_table{};

/// Fills `process_table` from the loader: the library is linked with it, and the command opens it.
void use_loader();

/// While it lives, this thread's calls go to another table. A process can hold several loaders, so
/// the layer names the one that each call came through.
class TableScope : NonCopyable {
public:
    explicit TableScope(const cl_icd_dispatch& table) : outer_(std::exchange(current_, &table)) {}
    ~TableScope() { current_ = outer_; }

    static const cl_icd_dispatch& current() { return *current_; }

private:
    static inline thread_local const cl_icd_dispatch* current_ = &process_table;
    const cl_icd_dispatch* outer_;
};

/// The next layer, the loader or a driver.
inline const cl_icd_dispatch& below() {
    return TableScope::current();
}

/// Every OpenCL object starts with a pointer to its driver's table.
inline const cl_icd_dispatch& table_of(const void* object) {
    return **static_cast<const cl_icd_dispatch* const*>(object);
}

struct Error : std::runtime_error {
    Error(cl_int code, const std::string& call)
        : std::runtime_error(call + " failed with error " + std::to_string(code)), status(code) {}
    cl_int status;
};

/// Whether a failure is a lack of memory or resources, which says nothing about the program.
bool is_shortage(cl_int status);
bool is_shortage(const std::exception& failure);

inline void check(cl_int status, const char* call) {
    if (status != CL_SUCCESS) throw Error(status, call);
}

/// Owns one reference.
template <class T>
class Handle {
public:
    Handle() = default;
    /// It is released through whatever is `below` then, as its loader may have been unloaded.
    explicit Handle(T object) : object_(object) {}
    /// It is released through `api`, the table that made it.
    Handle(T object, const cl_icd_dispatch& api)
        : object_(object), api_(&api == &below() ? nullptr : &api) {}
    Handle(Handle&& other) noexcept : object_(other.release()), api_(other.api_) {}
    Handle& operator=(Handle&& other) noexcept {
        std::swap(object_, other.object_);
        std::swap(api_, other.api_);
        return *this;
    }
    ~Handle() {
        if (object_ == nullptr) return;
        const cl_icd_dispatch& api = api_ != nullptr ? *api_ : below();
        if constexpr (std::is_same_v<T, cl_program>) api.clReleaseProgram(object_);
        if constexpr (std::is_same_v<T, cl_kernel>) api.clReleaseKernel(object_);
        if constexpr (std::is_same_v<T, cl_context>) api.clReleaseContext(object_);
    }

    T get() const { return object_; }
    T release() { return std::exchange(object_, nullptr); }
    explicit operator bool() const { return object_ != nullptr; }

private:
    T object_ = nullptr;
    const cl_icd_dispatch* api_ = nullptr;
};

/// What a clGet*Info call said.
struct Answer {
    cl_int status = CL_INVALID_VALUE;
    std::string bytes;

    static Answer of_text(const std::string& text) { return {CL_SUCCESS, text + '\0'}; }
    template <class T>
    static Answer of(const T& value) {
        return {CL_SUCCESS, std::string(reinterpret_cast<const char*>(&value), size_of<T>)};
    }

    std::string text() const { return bytes.substr(0, bytes.find('\0')); }
    /// Zero if the query failed.
    template <class T>
    T as() const {
        T value{};
        if (bytes.size() >= size_of<T>) std::memcpy(&value, bytes.data(), size_of<T>);
        return value;
    }
    template <class T>
    std::vector<T> list() const {
        std::vector<T> items(bytes.size() / size_of<T>);
        if (!items.empty()) std::memcpy(items.data(), bytes.data(), items.size() * size_of<T>);
        return items;
    }

    /// Gives the answer to a caller, by the rules that all clGet*Info calls share.
    cl_int give(size_t size, void* value, size_t* size_ret) const {
        if (status != CL_SUCCESS) return status;
        if (value != nullptr && size < bytes.size()) return CL_INVALID_VALUE;
        if (value != nullptr) std::memcpy(value, bytes.data(), bytes.size());
        if (size_ret != nullptr) *size_ret = bytes.size();
        return CL_SUCCESS;
    }

    bool operator==(const Answer&) const = default;
    static void fields(auto& self, auto& visit) { visit(self.status, self.bytes); }

private:
    template <class T>
    static constexpr size_t size_of = sizeof(T);  // NOLINT(bugprone-sizeof-expression): handles
};

/// Makes a clGet*Info call; `subject` is its arguments up to the name of the query.
Answer ask(auto query, auto... subject) {
    size_t size = 0;
    Answer answer{query(subject..., 0, nullptr, &size), {}};
    if (answer.status != CL_SUCCESS || size == 0) return answer;
    answer.bytes.resize(size);
    answer.status = query(subject..., size, answer.bytes.data(), nullptr);
    if (answer.status != CL_SUCCESS) answer.bytes.clear();
    return answer;
}

inline Answer info(cl_platform_id platform, cl_platform_info name) {
    return ask(below().clGetPlatformInfo, platform, name);
}
inline Answer info(cl_device_id device, cl_device_info name) {
    return ask(below().clGetDeviceInfo, device, name);
}
inline Answer info(cl_context context, cl_context_info name) {
    return ask(below().clGetContextInfo, context, name);
}
inline Answer info(cl_program program, cl_program_info name) {
    return ask(below().clGetProgramInfo, program, name);
}
inline Answer info(cl_program program, cl_device_id device, cl_program_build_info name) {
    return ask(below().clGetProgramBuildInfo, program, device, name);
}
inline Answer info(cl_kernel kernel, cl_kernel_info name) {
    return ask(below().clGetKernelInfo, kernel, name);
}

using Devices = std::vector<cl_device_id>;

inline cl_uint count(const auto& items) {
    return static_cast<cl_uint>(items.size());
}

/// Makes a clGet*IDs call; `subject` is its first arguments. Empty if there are none.
template <class Id>
std::vector<Id> ids(auto list, auto... subject) {
    cl_uint size = 0;
    if (list == nullptr || list(subject..., 0, nullptr, &size) != CL_SUCCESS || size == 0)
        return {};
    std::vector<Id> found(size);
    check(list(subject..., size, found.data(), nullptr), "listing platforms or devices");
    return found;
}
inline Devices devices_of(cl_platform_id platform) {
    return ids<cl_device_id>(below().clGetDeviceIDs, platform, cl_device_type{CL_DEVICE_TYPE_ALL});
}
/// The device that a sub-device was cut from; any other device itself.
cl_device_id root_of(cl_device_id device);
Handle<cl_context> make_context(cl_device_id device);
/// The binary for one of the devices, `built`, that the program was last built for.
std::string binary_of(cl_program program, cl_device_id device, const Devices& built);

}  // namespace clcache::cl
