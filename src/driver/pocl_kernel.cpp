#include "driver/pocl_kernel.hpp"

#include <map>

#include "os/process.hpp"
#include "os/threads.hpp"

namespace clcache::driver {
namespace {

constexpr cl_kernel_work_group_info multiple = CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE;

struct PatchedTable : cl_icd_dispatch {
    const cl_icd_dispatch* own = nullptr;
    cl_device_id device = nullptr;  ///< for a query that names none, as it may if there is only one
};

const PatchedTable& patched_table_of(cl_kernel kernel) {
    return static_cast<const PatchedTable&>(cl::table_of(kernel));
}

void set_table(cl_kernel kernel, const cl_icd_dispatch& table) {
    *reinterpret_cast<const cl_icd_dispatch**>(kernel) = &table;
}

cl_int CL_API_CALL get_work_group_info(cl_kernel kernel, cl_device_id device,
                                       cl_kernel_work_group_info name, size_t size, void* value,
                                       size_t* size_ret) {
    const PatchedTable& table = patched_table_of(kernel);
    const cl_int status =
        table.own->clGetKernelWorkGroupInfo(kernel, device, name, size, value, size_ret);
    if (status != CL_SUCCESS || name != multiple) return status;
    return table.own->clGetDeviceInfo(device != nullptr ? device : table.device,
                                      CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, size, value,
                                      size_ret);
}

cl_kernel CL_API_CALL clone_kernel(cl_kernel kernel, cl_int* status) {
    const PatchedTable& table = patched_table_of(kernel);
    cl_kernel clone = table.own->clCloneKernel(kernel, status);
    if (clone != nullptr) set_table(clone, table);
    return clone;
}

const PatchedTable& patched_copy_of(const cl_icd_dispatch& own, cl_device_id device) {
    static auto* const copies = new std::map<cl_device_id, PatchedTable>;  // kernels outlive us
    static os::Mutex mutex;
    const auto lock = mutex.hold();
    const auto [place, fresh] = copies->try_emplace(device);
    PatchedTable& table = place->second;
    if (fresh) {
        table = {own, &own, device};
        table.clGetKernelWorkGroupInfo = get_work_group_info;
        table.clCloneKernel = clone_kernel;
        // With cl_khr_icd 2, a tag here makes the loader use a table of its own instead.
        table.clGetPlatformIDs = nullptr;
    }
    return table;
}

/// A later version's table may be longer than the one that we copy.
bool has_our_table(cl_device_id device) {
    auto* platform = cl::info(device, CL_DEVICE_PLATFORM).as<cl_platform_id>();
    return cl::info(platform, CL_PLATFORM_VERSION).text().starts_with("OpenCL 3.0 ");
}

bool answers_zero(cl_kernel kernel, cl_device_id device) {
    return cl::ask(cl::below().clGetKernelWorkGroupInfo, kernel, device, multiple) ==
           cl::Answer::of(size_t{0});
}

}  // namespace

bool fix_work_group_multiple(cl_kernel kernel, cl_device_id device) {
    if (!answers_zero(kernel, device)) return true;
    if (has_our_table(device))
        set_table(kernel, patched_copy_of(cl::table_of(kernel), cl::root_of(device)));
    return !answers_zero(kernel, device);
}

}  // namespace clcache::driver
