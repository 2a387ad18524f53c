#include "background/scheduler.hpp"

#include <algorithm>
#include <format>

#include "background/runner.hpp"
#include "store/crash_guard.hpp"
#include "store/lease.hpp"
#include "util/text.hpp"

namespace clcache::background {
namespace {

Job job_for(const Entry& entry, const driver::Device& device) {
    return {.key = entry.key, .device = device, .requester = os::process_id()};
}

/// The whole environment could hold secrets, and a job is a file.
Job with_environment(Job job) {
    const driver::Traits& traits = driver::traits_of(job.device);
    job.environment =
        os::environment(std::format("{} {} {} {}", traits.variables, traits.device_variables,
                                    os::driver_variables, os::library_variables));
    return job;
}

/// Jobs without a worker show that, as after the end of a container or a batch step.
bool last_worker_was_killed(const Folder& folder) {
    const std::vector<jobs::Listed> waiting = jobs::list(folder);
    const Lease::Holder worker = Lease::holder(folder, jobs::worker_lease(folder));
    return !waiting.empty() && worker != Lease::Holder::alive &&
           (worker == Lease::Holder::dead || waiting.front().status.age() > 200ms);
}

}  // namespace

Executor Scheduler::executor() {
    std::call_once(chosen_, [&] {
        const Folder* folder = store_.writable();
        Situation now{.mode = store_.settings.worker,
                      .writable = folder != nullptr,
                      .installed = !os::installed_program().empty(),
                      .is_warm_command = warm_shapes.has_value(),
                      .uploads_from_batch_job = store_.settings.uploads() &&
                                                os::is_in_container_or_batch_job() &&
                                                remote_.get() != nullptr};
        now.last_worker_was_killed =
            choose_executor(now) == Executor::worker && last_worker_was_killed(*folder);
        executor_ = choose_executor(now);
        // The jobs that it left are other applications', so this one does not wait for them.
        if (now.last_worker_was_killed)
            start_unless_alive("worker", jobs::worker_lease(*store_.writable()));
    });
    return executor_;
}

void Scheduler::start_unless_alive(const char* role, const std::string& lease,
                                   Settings::Secrets secrets) {
    if (Lease::holder(*store_.writable(), lease) == Lease::Holder::alive) return;
    if (const auto lock = mutex_.hold()) {
        // One that was spawned a moment ago may not have its lease yet.
        const auto [last, first_time] = started_.try_emplace(role);
        if (!first_time && last->second.elapsed() < 50ms) return;
        last->second = {};
    }
    os::spawn(command_for(role), store_.settings.to_environment(secrets));
}

bool Scheduler::submit(Job job) {
    const Key key = job.key;
    const Executor who = executor();  // before the job is there, which would pass for an orphan
    if (!jobs::put(store_, with_environment(std::move(job)))) return false;
    if (const auto lock = mutex_.hold(); who == Executor::application)
        own_work_[os::process_id()].insert(key);
    if (who == Executor::worker || (who == Executor::application && !os::has_exit_hook))
        start_unless_alive("worker", jobs::worker_lease(*store_.writable()));
    return true;
}

bool Scheduler::uploads_soon() {
    return store_.settings.uploads() && executor() != Executor::nobody &&
           (executor() != Executor::command || warm_shapes);
}

void Scheduler::upload(const Key& key, Upload upload) {
    if (!store_.settings.uploads() || store_.writable() == nullptr || remote_.get() == nullptr)
        return;
    const std::string& remote = remote_.get()->id();
    if (warm_shapes) upload.builder = 0;  // it launches nothing
    uploads::put(store_, remote, key, upload);
    if (!uploads_soon()) return;
    if (const auto lock = mutex_.hold(); executor_ == Executor::application)
        own_work_[os::process_id()].insert(key);
    start_unless_alive("uploader", uploads::uploader_lease(*store_.writable(), remote),
                       Settings::Secrets::included);
}

void Scheduler::queue_export(const Entry& draft) {
    Job job = job_for(draft, draft.description.device);
    job.draft = draft.to_bytes();
    // A program that is built again while its job waits needs its entry now, and not after more
    // launches. So the job loses its requester, and a server does not postpone it for ever.
    std::optional<Job> queued = jobs::get(*store_.writable(), job.key);
    if (queued && queued->draft.empty()) queued.reset();
    if (queued) queued->requester = 0;
    // A flood of new programs goes unstored rather than slowing the application down.
    if (!submit(queued.value_or(job))) throw std::length_error("the worker's queue is full");
    watch({std::move(job), "", draft.kernel_names(), {}});
}

std::optional<std::string> Scheduler::export_elsewhere(const Entry& draft, const Recipe& recipe,
                                                       Need need) {
    if (warm_shapes) return std::nullopt;  // this is a helper process already
    build_micros_ += draft.build_micros;
    const bool can_queue = executor() != Executor::nobody &&
                           !store_.is_marked(draft.key, Item::job_failed) &&
                           store_.has_recipe(draft.key);
    if (!can_queue || need == Need::now || executor() == Executor::application) {
        if (os::installed_program().empty()) return std::nullopt;
        JobResult result =
            Runner(store_.settings, os::Launch::detached)
                .run({with_environment(job_for(draft, draft.description.device)),
                      recipe.to_bytes(draft.key, 0)},
                     can_queue ? longest_wait(Micros(draft.build_micros)) : longest_job);
        if (result.code == JobResult::Code::done) return std::move(result.text);
        if (result.code == JobResult::Code::failed) return std::nullopt;
        if (result.code == JobResult::Code::died) {
            store_.mark(draft.key, Item::set_aside);
            throw set_aside(draft.key);
        }
        if (!can_queue) throw std::runtime_error("the export failed: " + result.text);
    }
    queue_export(draft);
    return "";
}

void Scheduler::improve(const Entry& entry, const driver::Target& target,
                        const std::string& program) {
    const driver::Improvement improvement = target.traits->improvement;
    if (entry.description.finished || !entry.is_executable() || store_.writable() == nullptr)
        return;
    build_micros_ += entry.build_micros;
    if (improvement == driver::Improvement::work_group_shapes && store_.settings.record) {
        watch({job_for(entry, target.device), program,
               program.empty() ? entry.kernel_names() : std::vector<std::string>(),
               entry.description.shapes});
    } else if (improvement == driver::Improvement::native_code && store_.settings.native &&
               executor() != Executor::nobody &&
               (warm_shapes || !store_.is_marked(entry.key, Item::job_failed))) {
        Job job = job_for(entry, target.device);
        // As with an export, a job that is asked for again is ready at once.
        if (jobs::is_queued(*store_.writable(), entry.key)) job.requester = 0;
        if (submit(std::move(job))) upload(entry.key);
    }
}

void Scheduler::watch(ShapeWatcher::Watch watch) {
    const driver::Behaviour& driver = driver::traits_of(watch.job.device).behaviour();
    if (auto oldest = shapes_.add(std::move(watch), driver)) submit_shapes(std::move(oldest->job));
}

void Scheduler::submit_shapes(Job job) {
    const Key key = job.key;
    // A forked child leaves its parent's programs to the parent.
    if (job.shapes.empty() || job.requester != os::process_id() || executor() == Executor::nobody ||
        store_.is_marked(key, Item::job_failed) || !store_.has_recipe(key))
        return;
    if (const std::optional<Job> queued = jobs::get(*store_.writable(), key)) {
        for (const driver::Shape& shape : queued->shapes) {
            if (!std::ranges::contains(job.shapes, shape)) job.shapes.push_back(shape);
        }
        if (queued->requester == 0) job.requester = 0;
    }
    if (submit(std::move(job))) upload(key);
}

void Scheduler::wait_for_own_work() {
    const std::set<Key> keys = (mutex_.hold(), std::move(own_work_[os::process_id()]));
    if (keys.empty()) return;
    const Micros spare = store_.settings.uploads() && remote_.get() != nullptr
                             ? remote_.get()->client().time_left()
                             : 0us;
    std::vector<std::string> command = command_for("finisher", std::to_string(spare / 1ms));
    for (const Key& key : keys) command.push_back(hex(key));
    auto [ours, theirs] = os::Channel::pair();
    os::spawn(command,
              store_.settings.to_environment(spare > 0us ? Settings::Secrets::included
                                                         : Settings::Secrets::left_out),
              os::Launch::detached, &theirs);
    theirs.close();
    ours.receive(longest_wait(Micros(build_micros_)));  // it says nothing, and hangs up at its end
}

void Scheduler::finish() noexcept {
    try {
        for (ShapeWatcher::Watch& watch : shapes_.end_all()) submit_shapes(std::move(watch.job));
        wait_for_own_work();
    } catch (const std::exception&) {  // the next run asks again
    }
}

}  // namespace clcache::background
