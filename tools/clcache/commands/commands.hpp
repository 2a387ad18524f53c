// Each command, with the arguments that main.cpp parses for it. All return the exit status.
#pragma once

#include "os/threads.hpp"
#include "support/listing.hpp"

namespace CLI {
class App;
}

namespace clcache::cli {

/// Each member holds the flag of its name, for the commands that have that flag.
struct Arguments {
    std::vector<std::string>
        words;         ///< the command to run, the paths to warm, or a setting and its value
    std::string file;  ///< a bundle
    Filter filter;
    std::string into;
    bool json = false, quiet = false;
    // run
    bool wait = false, require_hits = false, report = false, prewarm = false;
    // env
    std::string shell{os::by_system("sh", "powershell")};
    // warm
    std::string options;
    std::vector<std::string> vary, devices, work_group_sizes;
    unsigned parallel = os::processor_count();
    unsigned timeout = 3600;
    bool recorded = false, pending = false;
    bool beside_application = false;  ///< set for `run --prewarm`, and by no flag
    // ls and purge
    Order order;
    bool by_application = false, purge = false, all = false, dry_run = false;
    // show
    bool source = false, binary = false, native = false;
    // export, push, stats and verify
    bool with_sources = false, force = false, zero = false, repair = false;
    // config
    std::optional<std::string> unset;
};

using Command = int(const Settings& settings, const Arguments& arguments);
Command run, env, warm, list, purge, show, explain, export_bundle, import_bundle, push, pull,
    doctor, stats, verify;
/// Windows alone has these.
Command register_for_all, unregister_for_all;
/// It must be able to correct a settings file that cannot be loaded.
int config(const Arguments& arguments);

int play_role(const Settings& settings, const std::vector<std::string>& words);
int manual(const CLI::App& grammar);
/// `words` are those after `clcache`, up to the one that is being typed.
int complete(const CLI::App& grammar, const std::vector<std::string>& words);

}  // namespace clcache::cli
