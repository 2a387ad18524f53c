#include "engine/put_off.hpp"

#include "os/module.hpp"
#include "store/lease.hpp"
#include "util/text.hpp"

namespace clcache {
namespace {

constexpr size_t max_watches = 512;
constexpr size_t max_new_shapes = 512;

/// Installed beside this code: both `lib/libclcache.so` and `bin/clcache` lead to `bin/clcache`.
fs::path worker_program() {
    const fs::path folder =
        os::module_path(reinterpret_cast<const void*>(&worker_program)).parent_path();
    std::error_code unreachable;
    const fs::path program = fs::canonical(folder / CLCACHE_LIB_TO_BIN / "clcache", unreachable);
    return unreachable ? fs::path() : program;
}

/// The whole environment could hold secrets, and a job is a file.
os::Environment job_environment(const driver::Traits& traits) {
    os::Environment variables = os::environment();
    std::erase_if(variables, [&](const std::string& variable) {
        const std::string_view name = driver::name_of(variable);
        return !listed(traits.variables, name) &&
               !listed("PATH HOME TMPDIR XDG_CACHE_HOME LD_LIBRARY_PATH LD_PRELOAD CUDA_*", name);
    });
    return variables;
}

Job job_for(const Key& key, const driver::Target& target) {
    return {.key = key, .device = target.device, .requester = os::process_id()};
}

std::vector<std::string> kernel_names(const Entry& entry) {
    return split(entry.description.answers.kernel_names.text(), ";");
}

}  // namespace

PutOff::Plan PutOff::plan() {
    if (plan_ != Plan::undecided) return plan_;
    const Folder* folder = store_.writable();
    if (folder == nullptr) return plan_ = Plan::nobody;
    if (settings_.worker == WorkerMode::off) return plan_ = Plan::queue_only;
    if (worker_program().empty()) return plan_ = Plan::nobody;
    if (settings_.worker == WorkerMode::in_place) return plan_ = Plan::at_exit;

    // Jobs without a worker: the last one was killed, as at the end of a container or batch step.
    const std::vector<jobs::Listed> waiting = jobs::list(*folder);
    const Lease::Holder worker = Lease::holder(*folder, jobs::worker_lease(*folder));
    const bool died = !waiting.empty() && worker != Lease::Holder::alive &&
                      (worker == Lease::Holder::dead || waiting.front().status.age() > 200ms);
    return plan_ = died ? Plan::at_exit : Plan::background;
}

void PutOff::start_worker() const {
    os::spawn_detached({worker_program(), "warm", "--pending", "--background"},
                       settings_.to_environment());
}

bool PutOff::submit(Job job) {
    if (plan() == Plan::at_exit) job.requester = 0;  // or the worker would wait for our end
    job.environment = job_environment(driver::traits_for(job.device.platform, false));
    if (!jobs::put(store_, job)) return false;
    submitter_ = os::process_id();
    if (plan() != Plan::background) return true;

    // A worker that was spawned a moment ago may not have its lease yet.
    const Folder& folder = *store_.writable();
    const int64_t now = WallClock::now().time_since_epoch() / 50ms;
    if (Lease::holder(folder, jobs::worker_lease(folder)) != Lease::Holder::alive &&
        last_spawn_.exchange(now) != now) {
        start_worker();
    }
    return true;
}

bool PutOff::export_later(const Entry& draft, const driver::Target& target) {
    if ((plan() != Plan::background && plan() != Plan::queue_only) ||
        store_.is_marked(draft.key, Item::in_place)) {
        return false;
    }
    Job job = job_for(draft.key, target);
    job.draft = draft.to_bytes();
    try {
        // A flood of new programs goes unstored rather than slowing the application down.
        if (!submit(job)) throw std::length_error("the worker's queue is full");
    } catch (const std::system_error&) {
        plan_ = Plan::nobody;
        return false;
    }
    watch({std::move(job), "", kernel_names(draft), {}});
    return true;
}

void PutOff::improve(const Entry& entry, const driver::Target& target, const std::string& folder) {
    const driver::Traits& traits = *target.traits;
    if (entry.description.finished || !entry.is_executable() || store_.writable() == nullptr)
        return;
    if (traits.family == driver::Family::pocl && settings_.record) {
        watch({job_for(entry.key, target), folder, {}, entry.description.shapes});
    } else if (traits.family == driver::Family::nvidia && settings_.native &&
               plan() != Plan::nobody &&
               (plan() == Plan::foreground || !store_.is_marked(entry.key, Item::in_place))) {
        submit(job_for(entry.key, target));
    }
}

void PutOff::watch(Watch watch) {
    look_for_shapes();  // what is loaded already belongs to earlier programs
    std::optional<Watch> oldest;
    {
        const auto lock = os::lock_tables();
        watches_.push_back(std::move(watch));
        if (watches_.size() <= max_watches) return;
        oldest = std::move(watches_.front());
        watches_.pop_front();
    }
    submit_shapes(*oldest);
}

void PutOff::look_for_shapes() {
    std::vector<std::string> paths;
    os::for_each_module_path([&](std::string_view path) {
        if (driver::pocl::shape_of_library(path)) paths.emplace_back(path);
    });
    const auto lock = os::lock_tables();
    for (const std::string& path : paths) {
        if (seen_libraries_.contains(path)) continue;
        const driver::pocl::Shape shape = driver::pocl::shape_of_library(path).value();
        const bool known_folder =
            std::any_of(watches_.begin(), watches_.end(),
                        [&](const Watch& watch) { return watch.folder == shape.folder; });
        for (Watch& watch : watches_) {
            const bool its_own =
                known_folder ? watch.folder == shape.folder : has(watch.kernels, shape.kernel);
            if (its_own && !has(watch.held, shape.id()) &&
                watch.job.shapes.size() < max_new_shapes) {
                watch.job.shapes.push_back(shape);
            }
        }
    }
    seen_libraries_ = {paths.begin(), paths.end()};
}

void PutOff::submit_shapes(Watch& watch) {
    Job& job = watch.job;
    // A forked child leaves its parent's programs to the parent.
    if (job.shapes.empty() || job.requester != os::process_id() || plan() == Plan::nobody ||
        store_.is_marked(job.key, Item::in_place)) {
        return;
    }
    if (!os::status(store_.writable()->path(job.key, Item::recipe))) return;
    if (const std::optional<Job> queued = jobs::get(*store_.writable(), job.key)) {
        for (const auto& shape : queued->shapes) {
            if (!has(job.shapes, shape)) job.shapes.push_back(shape);
        }
    }
    submit(job);
}

void PutOff::wait_for_worker() const {
    const Folder& folder = *store_.writable();
    start_worker();
    for (const Stopwatch waited; !jobs::list(folder).empty(); std::this_thread::sleep_for(20ms)) {
        if (waited.elapsed() > 2s &&
            Lease::holder(folder, jobs::worker_lease(folder)) != Lease::Holder::alive)
            return;
    }
}

void PutOff::finish() noexcept {
    try {
        look_for_shapes();
        std::deque<Watch> watches;
        {
            const auto lock = os::lock_tables();
            watches.swap(watches_);
        }
        for (Watch& watch : watches) submit_shapes(watch);
        if (submitter_ == os::process_id() && plan() == Plan::at_exit) wait_for_worker();
    } catch (const std::exception&) {  // the next run asks again
    }
}

}  // namespace clcache
