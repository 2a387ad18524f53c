#include "attach/environment.hpp"
#include "attach/loader.hpp"
#include "background/jobs.hpp"
#include "background/policy.hpp"
#include "background/uploader.hpp"
#include "background/worker.hpp"
#include "commands/commands.hpp"
#include "os/child.hpp"
#include "os/helper.hpp"
#include "support/report.hpp"

namespace clcache::cli {
namespace {

/// Empty outside an MPI job.
std::string mpi_rank() {
    return os::first_variable(
        "OMPI_COMM_WORLD_RANK PMIX_RANK PMI_RANK MV2_COMM_WORLD_RANK PALS_RANKID ALPS_APP_PE "
        "SLURM_PROCID");
}

bool is_later_mpi_rank() {
    return !mpi_rank().empty() && mpi_rank() != "0";
}

/// Returns whether the run passes --require-hits.
bool check_hits(const Run& run) {
    const Tally tally = run.tally();
    const uint64_t compiled = tally.compiled() + run.count(&Event::lacked_native_code);
    if (!run.attached()) {
        warn("--require-hits: the cache was not in use");
    } else if (compiled > 0) {
        warn("--require-hits: " + counted(compiled, "program") + " had to be compiled");
    } else if (tally.hits == 0) {
        print_message(
            "--require-hits: the program built nothing, so the cache was not put to the test");
    }
    return run.attached() && compiled == 0;
}

void name_unused_prebuilt_folders(const Store& store) {
    for (const Folder& folder : store.folders()) {
        if (&folder == store.own()) continue;
        if (!folder.trust_problem().empty()) {
            print_message("a prebuilt folder was not used, because " + folder.trust_problem());
        } else if (!os::exists(folder.entries())) {
            print_message("the prebuilt folder " + folder.root().string() +
                          (os::exists(folder.root()) ? " holds no entries" : " does not exist"));
        }
    }
}

/// The leases share the builds out between the program and these processes.
void prewarm(const Settings& settings, const std::vector<std::string>& command) {
    if (settings.disable || settings.readonly || is_later_mpi_rank()) return;
    os::Environment environment = settings.to_environment();  // first, so that these are found
    environment.append_range(os::environment());
    os::spawn(background::command_for("prewarmer", os::application_name(command)), environment);
}

}  // namespace

int run(const Settings& settings, const Arguments& arguments) {
    if (arguments.words.empty()) throw BadInput("name a program: clcache run -- PROGRAM ARGUMENTS");
    const os::File channel = os::File::anonymous();
    os::Environment environment = os::environment();
    std::string obstacle;
    try {
        if (!settings.disable)
            environment = attaching_environment(settings, channel.path_for_children());
        if (arguments.report)
            environment.push_back(std::string(run_channel::timing_variable) + "=1");
    } catch (const std::exception& problem) {
        obstacle = problem.what();
    }
    if (arguments.prewarm) {
        prewarm(settings, arguments.words);
        environment.insert(environment.begin(), "CLCACHE_BUILD_AHEAD=0");  // the cores are taken
    }

    Run run{.began_micros = steady_micros(), .is_one_rank = !mpi_rank().empty()};
    os::Exit exit;
    try {
        exit = os::run_child(arguments.words, environment);
    } catch (const std::system_error& error) {
        warn(error.what());
        return error.code() == std::errc::no_such_file_or_directory ? 127 : 126;  // as a shell does
    }
    run.took_micros = steady_micros() - run.began_micros;
    run.messages = run_channel::receive(channel);

    os::survive_broken_pipes();  // a closed standard error must not change the status
    try {
        if (obstacle.empty() && !run.attached() && !settings.disable)
            obstacle = obstacle_to_attaching();
        const Store store(settings);
        if (run.tally().compiled() > 0 && !arguments.quiet && !arguments.json &&
            !is_later_mpi_rank())
            name_unused_prebuilt_folders(store);
        if (arguments.wait && !exit.was_killed()) {
            background::drain(store);
            if (run.count(&Event::remote_resting) == 0) background::send_uploads(store);
        }
        for (const run_channel::Received& received : run.messages) {
            const Key& key = received.event.key;
            if (received.event.queued && store.own() && jobs::is_queued(*store.own(), key) &&
                !os::status(store.own()->path(key, Item::entry)))
                run.not_stored_yet.insert(key);
        }
    } catch (const std::exception& problem) {  // nor must trouble with the cache
        warn(problem.what());
    }
    if (!obstacle.empty()) {
        warn("could not attach: " + obstacle);
    } else if ((!arguments.quiet || arguments.report) && !is_later_mpi_rank()) {
        print_summary(settings, run, arguments.report, arguments.json);
    }
    if (arguments.require_hits && exit.ok() && !check_hits(run)) return 1;
    os::exit_like(exit);
}

}  // namespace clcache::cli
