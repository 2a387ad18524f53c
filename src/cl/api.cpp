#include "cl/api.hpp"

#include <algorithm>

namespace clcache::cl {

bool is_shortage(cl_int status) {
    return status == CL_OUT_OF_HOST_MEMORY || status == CL_OUT_OF_RESOURCES ||
           status == CL_MEM_OBJECT_ALLOCATION_FAILURE;
}

bool is_shortage(const std::exception& failure) {
    const auto* error = dynamic_cast<const Error*>(&failure);
    return error != nullptr ? is_shortage(error->status)
                            : dynamic_cast<const std::bad_alloc*>(&failure) != nullptr;
}

cl_device_id root_of(cl_device_id device) {
    auto* parent = info(device, CL_DEVICE_PARENT_DEVICE).as<cl_device_id>();
    return parent != nullptr && parent != device ? root_of(parent) : device;
}

Handle<cl_context> make_context(cl_device_id device) {
    cl_int status = CL_SUCCESS;
    Handle context(below().clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status));
    check(status, "clCreateContext");
    return context;
}

std::string binary_of(cl_program program, cl_device_id device, const Devices& built) {
    const auto sizes = info(program, CL_PROGRAM_BINARY_SIZES).list<size_t>();
    auto order = info(program, CL_PROGRAM_DEVICES).list<cl_device_id>();
    if (sizes.size() != order.size()) order = built;  // some list only the devices built for
    const auto index =
        static_cast<size_t>(std::find(order.begin(), order.end(), device) - order.begin());
    if (sizes.size() != order.size() || index == order.size() || sizes[index] == 0) {
        throw std::runtime_error("the driver gives no binary");
    }
    // A null pointer should skip a device, but some drivers write through it.
    std::vector<std::string> binaries;
    std::vector<char*> pointers;
    binaries.reserve(sizes.size());
    pointers.reserve(sizes.size());
    for (const size_t size : sizes) pointers.push_back(binaries.emplace_back(size, '\0').data());
    check(below().clGetProgramInfo(program, CL_PROGRAM_BINARIES, pointers.size() * sizeof(char*),
                                   pointers.data(), nullptr),
          "clGetProgramInfo");
    return std::move(binaries[index]);
}

}  // namespace clcache::cl
