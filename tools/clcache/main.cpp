#include <CLI/CLI.hpp>

#include "background/policy.hpp"
#include "commands/commands.hpp"

namespace {

using namespace clcache;
using namespace clcache::cli;

class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag("--version", "clcache " CLCACHE_VERSION);
        app_.require_subcommand(0, 1);
        app_.footer(
            "Examples:\n  clcache run -- python3 simulate.py\n  clcache warm kernels/ "
            "--options=-cl-mad-enable\n"
            "  clcache ls\n\n`clcache COMMAND --help` tells more.");
        add_run();
        command("env", "Print the variables that turn caching on for a whole shell",
                "  clcache env                        # to apply them: eval \"$(clcache env)\"",
                env);
        add_warm();
        add_listing();
        add_show();
        add_carrying();
        add_sharing();
        add_upkeep();
    }

    int execute(int count, char** words) {
        // These are for clcache itself, its build and shells, and not for people.
        const std::string_view first = count > 1 ? words[1] : "";
        if (first == background::hidden_command)
            return play_role(Settings::load(), {words + 2, words + count});
        if (first == "manual") return manual(app_);
        if (first == "complete") return complete(app_, {words + 2, words + count});
        try {
            app_.parse(take_command(count, words), words);
        } catch (const CLI::Success& request) {
            return app_.exit(request);
        } catch (const CLI::ParseError& error) {
            throw BadInput(std::string(error.what()) + " (see --help)");
        }
        if (action_ == nullptr) {
            std::fputs(app_.help().c_str(), stderr);
            return 2;
        }
        const Settings settings = Settings::load();
        try {
            return action_(settings, given_);
        } catch (const remote::Failure& failure) {
            throw std::runtime_error(settings.remote.address.shown() + ": " + failure.what());
        }
    }

private:
    /// What `run` is to start is not ours to parse. Returns the number of words that are.
    int take_command(int count, char** words) {
        if (count < 2 || std::string_view(words[1]) != "run") return count;
        int ours = 2;
        while (ours < count && words[ours][0] == '-' && std::string_view(words[ours]) != "--")
            ++ours;
        given_.words.assign(words + ours + (ours < count && words[ours][0] == '-' ? 1 : 0),
                            words + count);
        return ours;
    }

    CLI::App* command(const std::string& name, const std::string& about,
                      const std::string& examples, Command* action) {
        CLI::App* added = app_.add_subcommand(name, about);
        added->footer("Examples:\n" + examples)->callback([this, action] { action_ = action; });
        added->add_flag("--json", given_.json, "Print JSON");
        return added;
    }

    /// A list that takes one value for each time that its flag is given.
    static void add_repeatable(CLI::App* app, const std::string& name,
                               std::vector<std::string>& values, const std::string& type,
                               const std::string& about) {
        app->add_option(name, values, about)->type_name(type)->allow_extra_args(false);
    }

    void add_run() {
        CLI::App* app =
            command("run", "Run a program, unchanged, with its OpenCL builds cached",
                    "  clcache run -- ./solver input.dat\n  mpirun -n 64 clcache run -- ./solver\n"
                    "  clcache run --wait -- ./solver     # and wait until all is stored",
                    run);
        app->add_flag("-q,--quiet", given_.quiet, "Print no summary line");
        app->add_flag("--wait", given_.wait,
                      "Wait until everything that was built is stored and uploaded");
        app->add_flag("--require-hits", given_.require_hits, "Fail if anything had to be compiled");
        app->add_flag("--prewarm", given_.prewarm,
                      "Build what it built before, on all cores, while it starts");
        app->add_flag("--report", given_.report, "Show where its start-up went");
        app->add_option("command", given_.words, "The program and its arguments")
            ->type_name("WORD");
    }

    void add_warm() {
        CLI::App* app =
            command("warm", "Build programs ahead of time",
                    "  clcache warm kernels/ --options='-I include -cl-mad-enable'\n"
                    "  clcache warm gemm.cl --vary TILE=8,16,32 --vary T=float,double --device 0\n"
                    "  clcache warm kernels.toml --into /opt/app/kernels\n"
                    "  clcache warm --recorded            # after a driver update",
                    warm);
        app->add_option("paths", given_.words, "Kernel files, folders of them, or .toml manifests")
            ->type_name("PATH");
        app->add_option("--options", given_.options,
                        "Build options, as the application passes them");
        add_repeatable(app, "--vary", given_.vary, "NAME=A,B",
                       "Build with -DNAME=A, and with -DNAME=B; repeat for a grid");
        add_repeatable(app, "-d,--device", given_.devices, "DEVICE",
                       "A number, cpu, gpu, or part of a name; default all");
        add_repeatable(app, "--work-group-size", given_.work_group_sizes, "64|16x16",
                       "A local size that the kernels will be launched with");
        CLI::Option* recorded = app->add_flag("--recorded", given_.recorded,
                                              "Build again what applications have built");
        app->add_option("--application,--app", given_.filter.application,
                        "With --recorded: only this application's")
            ->needs(recorded);
        app->add_flag("--pending", given_.pending,
                      "Do the background work, and return when none is left");
        app->add_option("--into", given_.into,
                        "Fill this world-readable folder, for CLCACHE_PREBUILT")
            ->type_name("DIR");
        app->add_option("-j,--jobs", given_.parallel,
                        "Processes at a time; default one for each core")
            ->type_name("N")
            ->check(CLI::Range(1, 4096));
        app->add_option("--timeout", given_.timeout, "Seconds that one build may take")
            ->type_name("N")
            ->check(CLI::Range(1, 1'000'000))
            ->capture_default_str();
        app->add_flag("-q,--quiet", given_.quiet, "Print failures only");
    }

    void add_filter(CLI::App* app) {
        Filter& filter = given_.filter;
        const auto add = [&](const std::string& name, auto& value, auto parse, const char* type,
                             const char* about) {
            const auto set = [=, &value](const std::string& text) {
                try {
                    // An empty value, as from an unset shell variable, must not select everything.
                    if (text.empty()) throw BadInput("the value is empty");
                    value = parse(text);
                } catch (const BadInput& problem) {
                    throw BadInput(fmt::format("{} {}: {}", name, text, problem.what()));
                }
            };
            app->add_option_function<std::string>(name, set, about)
                ->type_name(type)
                ->group("Filters");
        };
        const std::identity text;
        app->add_option(
               "keys", filter.keys,
               app->get_name() == "ls" || app->get_name() == "purge"
                   ? "Keys or unique starts of them, and a prebuilt folder or a bundle to look in"
                   : "Keys, or unique starts of them")
            ->type_name("KEY");
        add("-d,--device", filter.device, text, "TEXT", "Part of the device's or platform's name");
        add("--application,--app", filter.application, text, "TEXT",
            "Part of the application's name");
        add("-k,--kernel", filter.kernel, text, "TEXT", "Part of a kernel's name");
        add("--older-than", filter.older_than, parse_age, "AGE",
            "Last used longer ago than 90s, 15m, 12h, 30d or 2w");
        add("--newer-than", filter.newer_than, parse_age, "AGE", "Last used since then");
        add("--larger-than", filter.larger_than, parse_size, "SIZE",
            "Larger than a size such as 10MB");
        add("--smaller-than", filter.smaller_than, parse_size, "SIZE", "Smaller than that");
        app->add_flag("--outdated", filter.outdated,
                      "Made by another version of a driver that is here")
            ->group("Filters");
    }

    void add_listing() {
        CLI::App* ls = command("ls", "List the cached binaries",
                               "  clcache ls --sort size\n  clcache ls --application openmm "
                               "--json\n  clcache ls --outdated --purge",
                               list);
        ls->add_option("--sort", given_.sort, "The order")
            ->check(CLI::IsMember({"used", "created", "size", "time", "hits", "key", "kernel",
                                   "application", "device"}))
            ->capture_default_str();
        ls->add_flag("-r,--reverse", given_.reverse, "Reverse the order");
        ls->add_flag("--purge", given_.purge, "Remove what is listed");
        CLI::App* remove = command("purge", "Remove cached binaries",
                                   "  clcache purge 3fa9\n  clcache purge --older-than 30d "
                                   "--dry-run\n  clcache purge --all",
                                   purge);
        for (CLI::App* app : {ls, remove}) {
            app->add_flag("--all", given_.all, "Needed to remove everything");
            app->add_flag("-n,--dry-run", given_.dry_run, "Only show what would be removed");
            add_filter(app);
        }
    }

    void add_show() {
        CLI::App* app =
            command("show", "Show one entry",
                    "  clcache show 3fa9\n  clcache show 3fa9 --source > kernel.cl", show);
        app->add_option("key", given_.filter.keys, "Its key, or a unique start of it")
            ->required()
            ->expected(1)
            ->allow_extra_args(false)
            ->type_name("KEY");
        CLI::Option* source =
            app->add_flag("--source", given_.source, "Print only its source")->excludes("--json");
        CLI::Option* binary =
            app->add_flag("--binary", given_.binary, "Print only the driver's binary")
                ->excludes("--json")
                ->excludes(source);
        app->add_flag("--native", given_.native, "Print only its native code (NVIDIA)")
            ->excludes("--json")
            ->excludes(source)
            ->excludes(binary);
    }

    void add_carrying() {
        CLI::App* out = command("export", "Write entries to one file",
                                "  clcache export app.bundle --application solver\n  clcache "
                                "export all.bundle --with-sources",
                                export_bundle);
        CLI::App* in = command(
            "import", "Take in an exported file",
            "  clcache import app.bundle\n  clcache import app.bundle --into /opt/app/kernels",
            import_bundle);
        for (CLI::App* app : {out, in})
            app->add_option("file", given_.file, "The bundle")->required()->type_name("FILE");
        out->add_flag("--with-sources", given_.with_sources,
                      "Add recipes, which hold the sources and headers");
        add_filter(out);
        in->add_option("--into", given_.into,
                       "Fill this world-readable folder, for CLCACHE_PREBUILT")
            ->type_name("DIR");
    }

    void add_sharing() {
        CLI::App* out = command("push", "Send entries to the remote",
                                "  clcache push\n  clcache push --application solver", push);
        out->add_flag("--force", given_.force,
                      "Replace the remote's entries even where they seem as good");
        CLI::App* in =
            command("pull", "Fetch entries from the remote",
                    "  clcache pull\n  clcache pull --device H100 --newer-than 7d", pull);
        for (CLI::App* app : {out, in}) add_filter(app);
    }

    void add_upkeep() {
        command("explain", "Say why the last miss missed, or how two entries differ",
                "  clcache explain\n  clcache explain 3fa9\n  clcache explain 3fa9 c01d", explain)
            ->add_option("keys", given_.filter.keys, "An entry to explain, or two to compare")
            ->expected(1, 2)
            ->type_name("KEY");
        command("doctor", "Check the set-up, with a real miss and hit on each device",
                "  clcache doctor", doctor);
        command("stats", "Show hits, misses, the compiling avoided, and size",
                "  clcache stats\n  clcache stats --zero", stats)
            ->add_flag("-z,--zero", given_.zero, "Set the counters to zero");
        command("verify", "Check every stored file", "  clcache verify\n  clcache verify --repair",
                verify)
            ->add_flag("--repair", given_.repair,
                       "Remove what is damaged, rebuild the index, and retry what was set aside");
        command("config", "Show each setting and where it came from", "  clcache config", config);
    }

    CLI::App app_{"A program binary cache for OpenCL.", "clcache"};
    Command* action_ = nullptr;
    Arguments given_;
};

}  // namespace

int main(int count, char** words) {
    try {
        const int status = CommandLine().execute(count, words);
        if (std::fflush(stdout) != 0)
            throw std::system_error(errno, std::generic_category(), "standard output");
        return status;
    } catch (const BadInput& mistake) {
        warn(mistake.what());
        return 2;
    } catch (const std::exception& error) {
        warn(error.what());
        return 1;
    }
}
