// clcache warm --pending, and the forms of it that clcache's own processes start.
#include <nlohmann/json.hpp>

#include "background/runner.hpp"
#include "background/uploader.hpp"
#include "background/worker.hpp"
#include "commands/commands.hpp"
#include "support/output.hpp"

namespace clcache::cli {
namespace {

[[noreturn]] void run_one_job(Cache& cache, const std::string& name,
                              const std::function<void()>& job) {
    try {
        os::limit_lifetime(2h);
        const os::Silence compiler_chatter;
        job();
        os::exit_like({});  // the driver need not tidy up
    } catch (const std::exception& problem) {
        cache.log("job " + name + ": " + problem.what());
        warn(fmt::format("job {:.12}: {}", name, problem.what()));
        os::exit_like({cl::is_shortage(problem) ? worker::status_try_again : 1});
    }
}

void finish_all(const Cache& cache, const WarmArguments& arguments) {
    // The application does for itself what a job could not, so that is no failure here.
    const size_t dropped = worker::drain(cache, arguments.parallel, arguments.beside);
    if (arguments.json) print_json({{"dropped", dropped}});
    if (dropped > 0)
        warn(counted(dropped, "job") +
             " could not be done; the next run of the application stores what can be stored");
    worker::send_uploads(cache, arguments.spare_millis > 0
                                    ? std::optional<Micros>(arguments.spare_millis * 1ms)
                                    : std::nullopt);
}

}  // namespace

int run_pending(const Settings& settings, const WarmArguments& arguments) {
    Cache cache(settings);
    if (!arguments.job.empty()) {
        run_one_job(cache, arguments.job, [&] {
            worker::run_job(cache, parse_digest(arguments.job).value(), arguments.background);
        });
    } else if (arguments.export_for_parent) {
        run_one_job(cache, "export", [&] { worker::export_for_parent(cache); });
    } else if (!arguments.hurry.empty()) {
        worker::hurry(cache, parse_digest(arguments.hurry).value());
    } else if (arguments.uploads) {
        worker::serve_uploads(cache);
    } else if (!arguments.pending) {
        throw UsageError("name files, folders or a manifest, or give --recorded or --pending");
    } else if (arguments.background) {
        worker::serve(cache);
    } else {
        finish_all(cache, arguments);
    }
    return 0;
}

}  // namespace clcache::cli
