#include "background/scheduler.hpp"

#include "os/installation.hpp"
#include "os/module.hpp"
#include "os/threads.hpp"
#include "store/crash_guard.hpp"
#include "store/lease.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache {
namespace {

constexpr size_t max_watches = 512;
constexpr size_t max_new_shapes = 512;

/// The whole environment could hold secrets, and a job is a file.
os::Environment job_environment(const driver::Traits& traits) {
    return os::environment(std::string(traits.variables) + ' ' +
                           std::string(traits.device_variables) +
                           " PATH HOME TMPDIR XDG_CACHE_HOME LD_LIBRARY_PATH LD_PRELOAD");
}

Job job_for(const Key& key, const driver::Target& target) {
    return {.key = key, .device = target.device, .requester = os::process_id()};
}

}  // namespace

Scheduler::Plan Scheduler::plan() {
    if (plan_ != Plan::undecided) return plan_;
    const Folder* folder = store_.writable();
    if (folder == nullptr) return plan_ = Plan::nobody;
    if (settings_.worker == WorkerMode::off) return plan_ = Plan::queue_only;
    if (os::installed_program().empty()) return plan_ = Plan::nobody;
    if (settings_.worker == WorkerMode::application) return plan_ = Plan::at_exit;
    // A cache that is thrown away with its container never learns that its worker was killed.
    if (settings_.uploads() && os::is_in_container_or_batch_job() && remote_.get() != nullptr)
        return plan_ = Plan::at_exit;

    // Jobs without a worker: the last one was killed, as at the end of a container or batch step.
    const std::vector<jobs::Listed> waiting = jobs::list(*folder);
    const Lease::Holder worker = Lease::holder(*folder, jobs::worker_lease(*folder));
    const bool died = !waiting.empty() && worker != Lease::Holder::alive &&
                      (worker == Lease::Holder::dead || waiting.front().status.age() > 200ms);
    return plan_ = died ? Plan::at_exit : Plan::background;
}

void Scheduler::start_unless_alive(const std::string& lease, const std::string& flag,
                                   std::atomic<int64_t>& last_start, bool with_remote) const {
    // One that was spawned a moment ago may not have its lease yet.
    const int64_t now = WallClock::now().time_since_epoch() / 50ms;
    if (Lease::holder(*store_.writable(), lease) != Lease::Holder::alive &&
        last_start.exchange(now) != now) {
        os::spawn_detached({os::installed_program(), "warm", flag, "--background"},
                           settings_.to_environment(with_remote));
    }
}

bool Scheduler::submit(Job job) {
    job.environment = job_environment(driver::traits_of(job.device));
    if (!jobs::put(store_, job)) return false;
    submitter_ = os::process_id();
    if (plan() == Plan::background)
        start_unless_alive(jobs::worker_lease(*store_.writable()), "--pending", worker_started_,
                           false);
    return true;
}

bool Scheduler::uploads_soon() {
    return settings_.uploads() && plan() != Plan::nobody && plan() != Plan::queue_only &&
           store_.writable() != nullptr;
}

void Scheduler::upload(const Key& key, Upload upload) {
    if (!settings_.uploads() || store_.writable() == nullptr || remote_.get() == nullptr) return;
    const std::string& remote = remote_.get()->id();
    if (plan() == Plan::foreground) upload.builder = 0;  // it launches nothing
    uploads::put(store_, remote, key, upload);
    submitter_ = os::process_id();
    if (uploads_soon())
        start_unless_alive(uploads::uploader_lease(*store_.writable(), remote), "--uploads",
                           uploader_started_, true);
}

bool Scheduler::export_later(const Entry& draft, const driver::Target& target) {
    if ((plan() != Plan::background && plan() != Plan::queue_only) ||
        store_.is_marked(draft.key, Item::job_failed)) {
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
    watch({std::move(job), "", draft.kernel_names(), {}}, target);
    return true;
}

std::string Scheduler::export_in_child(const Entry& draft, const driver::Target& target,
                                       const Recipe& recipe) {
    // In the foreground this is a child process already.
    if (plan_ == Plan::foreground || os::installed_program().empty()) return "";
    os::Environment environment = settings_.to_environment();
    for (std::string& variable : job_environment(*target.traits))
        environment.push_back(std::move(variable));
    auto [ours, theirs] = os::Channel::pair();
    try {
        os::spawn_detached({os::installed_program(), "warm", "--export"}, environment, &theirs);
    } catch (const std::system_error&) {
        return "";
    }
    theirs.close();
    // The child answers twice: when it is about to compile, and with the binary or nothing.
    if (!ours.send(encode(job_for(draft.key, target))) ||
        !ours.send(recipe.to_bytes(draft.key, 0)) || !ours.receive())
        return "";
    if (std::optional<std::string> binary = ours.receive()) {
        if (binary->empty()) throw std::runtime_error("the export failed");
        return std::move(*binary);
    }
    store_.mark(draft.key, Item::set_aside);
    throw set_aside(draft.key);
}

void Scheduler::improve(const Entry& entry, const driver::Target& target,
                        const std::string& program) {
    const driver::Improvement improvement = target.traits->improvement;
    if (entry.description.finished || !entry.is_executable() || store_.writable() == nullptr)
        return;
    if (improvement == driver::Improvement::work_group_shapes && settings_.record) {
        watch({job_for(entry.key, target), program,
               program.empty() ? entry.kernel_names() : std::vector<std::string>(),
               entry.description.shapes},
              target);
    } else if (improvement == driver::Improvement::native_code && settings_.native &&
               plan() != Plan::nobody &&
               (plan() == Plan::foreground || !store_.is_marked(entry.key, Item::job_failed))) {
        if (submit(job_for(entry.key, target))) upload(entry.key);
    }
}

void Scheduler::watch(Watch watch, const driver::Target& target) {
    shapes_driver_ = &target.traits->behaviour();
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

void Scheduler::look_for_shapes() {
    const driver::Behaviour* behaviour = shapes_driver_;
    if (behaviour == nullptr) return;
    std::vector<std::string> paths;
    os::for_each_module_path([&](std::string_view path) {
        if (behaviour->shape_of_library(path)) paths.emplace_back(path);
    });
    const auto lock = os::lock_tables();
    for (const std::string& path : paths) {
        if (seen_libraries_.contains(path)) continue;
        const driver::Shape shape = behaviour->shape_of_library(path).value();
        const bool known_program =
            std::any_of(watches_.begin(), watches_.end(),
                        [&](const Watch& watch) { return watch.program == shape.program; });
        for (Watch& watch : watches_) {
            const bool its_own =
                known_program ? watch.program == shape.program : has(watch.kernels, shape.kernel);
            if (its_own && !has(watch.held, shape.id()) &&
                watch.job.shapes.size() < max_new_shapes) {
                watch.job.shapes.push_back(shape);
            }
        }
    }
    seen_libraries_ = {paths.begin(), paths.end()};
}

void Scheduler::submit_shapes(Watch& watch) {
    Job& job = watch.job;
    // A forked child leaves its parent's programs to the parent.
    if (job.shapes.empty() || job.requester != os::process_id() || plan() == Plan::nobody ||
        store_.is_marked(job.key, Item::job_failed)) {
        return;
    }
    if (!os::status(store_.writable()->path(job.key, Item::recipe))) return;
    if (const std::optional<Job> queued = jobs::get(*store_.writable(), job.key)) {
        for (const auto& shape : queued->shapes) {
            if (!has(job.shapes, shape)) job.shapes.push_back(shape);
        }
    }
    if (submit(job)) upload(job.key);
}

void Scheduler::do_jobs_and_wait() {
    const int64_t spare = settings_.uploads() && remote_.get() != nullptr
                              ? remote_.get()->client().time_left() / 1ms
                              : 0;
    auto [ours, theirs] = os::Channel::pair();
    os::spawn_detached({os::installed_program(), "warm", "--pending", "--beside", "--spare",
                        std::to_string(spare)},
                       settings_.to_environment(spare > 0), &theirs);
    theirs.close();
    ours.wait_for_hangup();
}

void Scheduler::finish() noexcept {
    try {
        look_for_shapes();
        std::deque<Watch> watches;
        {
            const auto lock = os::lock_tables();
            watches.swap(watches_);
        }
        for (Watch& watch : watches) submit_shapes(watch);
        if (submitter_ == os::process_id() && plan() == Plan::at_exit) do_jobs_and_wait();
    } catch (const std::exception&) {  // the next run asks again
    }
}

}  // namespace clcache
