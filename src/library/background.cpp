// Builds on threads of their own, as many at a time as there are cores to spare.
#include "library/exports.hpp"

#include <condition_variable>
#include <list>
#include <memory>

#include "engine/engine.hpp"
#include "os/process.hpp"
#include "os/threads.hpp"

namespace {

using namespace clcache;

enum class Phase { waiting, running, ended };

struct Work {
    cl::Handle<cl_program> program;
    cl::Devices devices;
    std::string options;
    // The mutex of Builders guards the rest.
    Phase phase = Phase::waiting;
    cl_int status = CL_SUCCESS;
    int process = 0;  ///< that runs it

    void begin() {
        phase = Phase::running;
        process = os::process_id();
    }
};

class Builders {
public:
    void start(const std::shared_ptr<Work>& work) {
        os::before_static_destructors(finish);
        const auto lock = mutex_.hold();
        if (process_ != os::process_id()) threads_ = 0;  // a fork copies no thread
        process_ = os::process_id();
        if (threads_ < std::max(std::thread::hardware_concurrency(), 2U) - 1) {
            os::thread_without_signals([this](const std::stop_token&) { serve(); }).detach();
            ++threads_;
        }
        queue_.push_back(work);
    }

    /// The caller keeps the work alive, so that no program is released under the lock.
    void cancel(const std::shared_ptr<Work>& work) {
        const auto lock = mutex_.hold();
        queue_.remove(work);
    }

    bool is_done(const std::shared_ptr<Work>& work) {
        run_if_stranded(work);
        const auto lock = mutex_.hold();
        return work->phase == Phase::ended;
    }

    cl_int wait(const std::shared_ptr<Work>& work) {
        run_if_stranded(work);
        auto lock = mutex_.hold();
        // Its thread may need the loader lock too, or have been ended with the process.
        if (work->phase != Phase::ended && os::holds_loader_lock()) return CL_INVALID_OPERATION;
        changed_.wait(lock, [&] { return work->phase == Phase::ended; });
        return work->status;
    }

private:
    std::shared_ptr<Work> next() {
        const auto lock = mutex_.hold();
        if (queue_.empty()) {
            --threads_;
            changed_.notify_all();
            return nullptr;
        }
        std::shared_ptr<Work> work = std::move(queue_.front());
        queue_.pop_front();
        work->begin();
        return work;
    }

    void run(Work& work) {
        const cl_int status =
            cl::below().clBuildProgram(work.program.get(), cl::count(work.devices),
                                       work.devices.data(), work.options.c_str(), nullptr, nullptr);
        work.program = {};
        const auto lock = mutex_.hold();
        work.status = status;
        work.phase = Phase::ended;
        changed_.notify_all();
    }

    void serve() {
        while (const std::shared_ptr<Work> work = next()) run(*work);
    }

    /// No thread takes a queued build in a forked child, or while DllMain runs. So whoever asks for
    /// its result runs it.
    void run_if_stranded(const std::shared_ptr<Work>& work) {
        if (const auto lock = mutex_.hold()) {
            if (work->phase == Phase::running && work->process != os::process_id()) {
                work->status = CL_INVALID_OPERATION;  // it was in progress at the fork
                work->phase = Phase::ended;
            }
            if (work->phase != Phase::waiting ||
                (process_ == os::process_id() && !os::holds_loader_lock()))
                return;
            queue_.remove(work);
            work->begin();
        }
        run(*work);
    }

    /// A compiler crashes if its static objects are destroyed under it, so exit waits for it. That
    /// goes for queued builds too, since an exit handler may yet ask for their results.
    static void finish() {
        auto& self = immortal<Builders>();
        auto lock = self.mutex_.hold();
        self.changed_.wait(lock,
                           [&] { return self.threads_ == 0 || self.process_ != os::process_id(); });
    }

    os::Mutex mutex_;
    std::list<std::shared_ptr<Work>> queue_;
    std::condition_variable_any changed_;
    unsigned threads_ = 0;
    int process_ = 0;
};

}  // namespace

struct clcache_build_object {
    std::shared_ptr<Work> work;
};

namespace {

clcache_build start_build(cl_program program, cl_uint count, const cl_device_id* devices,
                          const char* options, cl_int* status) {
    const cl_int result = (count == 0) != (devices == nullptr)
                              ? CL_INVALID_VALUE
                              : cl::below().clRetainProgram(program);
    if (status != nullptr) *status = result;
    if (result != CL_SUCCESS) return nullptr;
    const auto work = std::make_shared<Work>(
        Work{cl::Handle(program), {devices, devices + count}, options != nullptr ? options : ""});
    immortal<Builders>().start(work);
    return new clcache_build_object{work};
}

}  // namespace

clcache_build CL_API_CALL clcacheStartBuild(cl_program program, cl_uint num_devices,
                                            const cl_device_id* device_list, const char* options,
                                            cl_int* errcode_ret) {
    return engine::no_throw<start_build>(program, num_devices, device_list, options, errcode_ret);
}

cl_bool CL_API_CALL clcacheIsBuildDone(clcache_build build) {
    return build == nullptr || immortal<Builders>().is_done(build->work) ? CL_TRUE : CL_FALSE;
}

cl_int CL_API_CALL clcacheFinishBuild(clcache_build build) {
    const std::unique_ptr<clcache_build_object> own(build);
    return own ? immortal<Builders>().wait(own->work) : CL_INVALID_VALUE;
}

void CL_API_CALL clcacheCancelBuild(clcache_build build) {
    const std::unique_ptr<clcache_build_object> own(build);
    if (own) immortal<Builders>().cancel(own->work);
}
