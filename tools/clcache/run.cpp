#include <csignal>

#include "attach.hpp"
#include "commands.hpp"
#include "os/child.hpp"
#include "output.hpp"
#include "worker/queue.hpp"

namespace clcache::cli {
namespace {

bool is_later_mpi_rank() {
    for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK",
                             "PALS_RANKID", "ALPS_APP_PE", "SLURM_PROCID"}) {
        if (const std::string rank = os::variable(name); !rank.empty()) return rank != "0";
    }
    return false;
}

Tally tally_of(const std::vector<Event>& events) {
    Tally tally;
    for (const Event& event : events) tally.add(event.outcome, event.reason, 1, event.saved_micros);
    return tally;
}

std::string summary(const Settings& settings, const run_channel::Received& received) {
    if (settings.disable) return "not caching: CLCACHE_DISABLE is set";
    if (!received.attached) {
        return "could not attach: the program made no call to an OpenCL loader that has a driver. "
               "It may "
               "not use OpenCL, or be linked statically or straight to a driver, be set-uid, or "
               "clear "
               "its environment";
    }
    const Tally tally = tally_of(received.events);
    std::string line = counted(tally.hits, "hit") + ", " + counted(tally.misses, "miss", "misses");
    if (tally.uncached_total() > 0) line += fmt::format(", {} uncached", tally.uncached_total());
    line += ", " + show_duration(tally.saved_micros) + " saved";
    for (const Event& event : received.events) {
        if (event.trouble) return line + " (" + event.detail + ')';
        if (event.outcome == Outcome::uncached)
            return fmt::format("{} ({}: {})", line, name_of(event.reason), event.detail);
    }
    return line;
}

}  // namespace

int run(const Settings& settings, const RunArguments& arguments) {
    if (arguments.command.empty()) throw Misuse("name a program: clcache run -- PROGRAM ARGUMENTS");
    const os::File channel = os::File::anonymous();
    os::Environment environment = os::environment();
    std::string obstacle;
    try {
        if (!settings.disable)
            environment = attaching_environment(settings, channel.path_for_children());
    } catch (const std::exception& problem) {
        obstacle = problem.what();
    }

    os::Exit exit;
    try {
        exit = os::run_child(arguments.command, environment);
    } catch (const std::system_error& error) {
        tell(error.what());
        return error.code() == std::errc::no_such_file_or_directory ? 127 : 126;  // as a shell does
    }
    if (arguments.wait && exit.signal == 0) worker::drain(Cache(settings), os::processor_count());

    const run_channel::Received received = run_channel::receive(channel);
    const Tally tally = tally_of(received.events);
    std::signal(SIGPIPE, SIG_IGN);  // a closed standard error must not change the status
    if (!obstacle.empty()) {
        tell("could not attach: " + obstacle);
    } else if (!arguments.quiet && !is_later_mpi_rank()) {
        tell(summary(settings, received));
    }
    if (arguments.require_hits && exit.ok() &&
        (!received.attached || tally.misses + tally.uncached_total() > 0)) {
        tell(received.attached
                 ? "--require-hits: " + counted(tally.misses + tally.uncached_total(), "program") +
                       " had to be compiled"
                 : "--require-hits: the cache was not in use");
        return 1;
    }
    os::exit_like(exit);
}

}  // namespace clcache::cli
