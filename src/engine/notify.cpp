#include "engine/notify.hpp"

#include <atomic>
#include <map>
#include <memory>
#include <optional>

#include "os/process.hpp"
#include "os/threads.hpp"

namespace clcache::engine {
namespace {

struct Pending {
    Callback callback;
    std::function<cl_program(BuildEnd)> finish;
    const cl_icd_dispatch* below = &cl::below();  ///< for the driver's own thread
    bool returned = false;                        ///< from the driver's call
    bool notified = false;
};

os::Mutex pending_mutex;

/// The driver gets a number rather than a pointer, so that a late or second callback is harmless.
constexpr auto pending_builds = immortal<std::map<uintptr_t, std::shared_ptr<Pending>>>;

void complete(const Pending& pending, BuildEnd ending) {
    cl_program handle = pending.finish(ending);
    if (pending.notified) pending.callback(handle);
}

void CL_CALLBACK on_notify(cl_program program, void* number) {
    std::optional<cl::TableScope> scope;  // outlives `pending`, which may release programs
    std::shared_ptr<Pending> pending;
    if (const auto lock = pending_mutex.hold()) {
        auto node = pending_builds().extract(reinterpret_cast<uintptr_t>(number));
        if (node.empty()) return;
        pending = std::move(node.mapped());
        scope.emplace(*pending->below);
        pending->notified = true;
        if (!pending->returned) return;  // the caller finishes, once the driver has let go
    }
    complete(*pending, {CL_SUCCESS, program});
}

}  // namespace

cl_int call_and_finish(const Callback& callback, const std::function<BuildEnd(Notify, void*)>& call,
                       std::function<cl_program(BuildEnd)> finish) {
    if (callback.function == nullptr) {
        const BuildEnd ending = call(nullptr, callback.data);
        finish(ending);
        return ending.status;
    }
    static std::atomic<uintptr_t> last_number;
    const uintptr_t number = ++last_number;
    const auto pending = std::make_shared<Pending>(Pending{callback, std::move(finish)});
    if (const auto lock = pending_mutex.hold()) pending_builds()[number] = pending;
    const BuildEnd ending =
        call(on_notify, reinterpret_cast<void*>(number));  // NOLINT(performance-no-int-to-ptr)
    if (const auto lock = pending_mutex.hold()) {
        pending->returned = true;
        if (ending.status == CL_SUCCESS && !pending->notified) return CL_SUCCESS;
        pending_builds().erase(number);
    }
    complete(*pending, ending);
    return ending.status;
}

}  // namespace clcache::engine
