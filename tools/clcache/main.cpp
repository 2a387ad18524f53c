#include <CLI/CLI.hpp>

#include <format>

#include "background/policy.hpp"
#include "commands/commands.hpp"
#include "support/help.hpp"
#include "support/typed_words.hpp"

namespace {

using namespace clcache;
using namespace clcache::cli;

class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag("--version", "clcache " CLCACHE_VERSION, "Print the version");
        app_.set_help_flag("-h,--help", "Print this help");
        app_.formatter_fn([](const CLI::App* app, const std::string&, CLI::AppFormatMode) {
            return help_page(*app);
        });
        app_.require_subcommand(0, 1);
        app_.allow_windows_style_options(false);  // a word that starts with / is a path
        app_.footer(
            "Examples:\n  clcache run -- python3 simulate.py\n  clcache warm kernels/ "
            "--options=-cl-mad-enable\n"
            "  clcache ls\n\n`clcache help COMMAND` shows a command's flags and examples.");
        add_run();
        add_always_on();
        add_warm();
        add_listing();
        add_show();
        add_carrying();
        add_sharing();
        add_upkeep();
        add_config();
    }

    /// `words` are those after the program's name.
    int execute(const std::vector<std::string>& words) {
        // These are for clcache itself, its build and shells, and not for people.
        const std::string first = words.empty() ? "" : words[0];
        if (first == background::hidden_command)
            return play_role(Settings::load(), {words.begin() + 1, words.end()});
        if (first == "manual") return manual(app_);
        if (first == "complete") return complete(app_, {words.begin() + 1, words.end()});
        std::vector<std::string> ours = standard_words(app_, words);
        take_program(ours);
        separate_empty_values(app_, ours);
        try {
            app_.parse(
                std::vector<std::string>(ours.rbegin(), ours.rend()));  // as CLI11 wants them
        } catch (const CLI::Success& request) {
            return app_.exit(request);
        } catch (const CLI::ParseError& error) {
            throw BadInput(describe_mistake(app_, ours, error));
        }
        if (app_.got_subcommand("config")) return config(given_);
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
    /// What `run` is to start is not ours to parse, so this takes it out of the words.
    void take_program(std::vector<std::string>& words) {
        if (words.empty() || words.front() != "run") return;
        const auto end = std::find_if(words.begin() + 1, words.end(), [](const std::string& word) {
            return !word.starts_with('-') || word == "--";
        });
        given_.words.assign(end + (end != words.end() && *end == "--" ? 1 : 0), words.end());
        words.erase(end, words.end());
    }

    CLI::App* command(const std::string& name, const std::string& about,
                      const std::string& examples, Command* action) {
        CLI::App* added = app_.add_subcommand(name, about);
        added->footer("Examples:\n" + examples)->callback([this, action] { action_ = action; });
        added->add_flag("--json", given_.json, "Print the result as JSON");
        return added;
    }

    /// A list that takes one value for each time that its flag is given.
    static void add_repeatable(CLI::App* app, const std::string& name,
                               std::vector<std::string>& values, const std::string& type,
                               const std::string& about) {
        app->add_option(name, values, about)->type_name(type)->allow_extra_args(false);
    }

    void add_into(CLI::App* app) {
        app->add_option("--into", given_.into,
                        "Fill this prebuilt folder, and not the cache. Everyone may read it")
            ->type_name("DIR")
            ->each([](const std::string& folder) {
                if (folder.empty()) throw BadInput("--into: the value is empty");
            });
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
        app->add_flag("--require-hits", given_.require_hits,
                      "Fail if anything had to be compiled. Empty the program's own cache first");
        app->add_flag("--prewarm", given_.prewarm,
                      "While the program starts, build what it built before, on all cores");
        app->add_flag("--report", given_.report,
                      "Show where the time went, and the slowest builds");
        app->add_option("command", given_.words, "The program to run, and its arguments")
            ->type_name("PROGRAM")
            ->option_text("-- PROGRAM [ARGUMENTS]");
    }

    void add_always_on() {
        const std::string_view examples =
            os::by_system("  clcache env    # to apply them: eval \"$(clcache env)\"",
                          "  clcache env | Invoke-Expression\n"
                          "  clcache env --shell cmd > on.cmd && on.cmd");
        command("env", "Print the variables that turn caching on for a whole shell",
                std::string(examples), env)
            ->add_option("--shell", given_.shell,
                         std::format("The shell to write for (default: {})", given_.shell))
            ->check(CLI::IsMember({"sh", "powershell", "cmd"}));
#ifdef _WIN32
        command("register",
                "Turn caching on for all programs of all users, from an elevated prompt",
                "  clcache register", register_for_all);
        command("unregister", "Undo `clcache register`, from an elevated prompt",
                "  clcache unregister", unregister_for_all);
#endif
    }

    void add_warm() {
        CLI::App* app = command("warm", "Build programs ahead of time",
                                "  clcache warm kernels/ --options='-I include -cl-mad-enable'\n"
                                "  clcache warm gemm.cl --vary TILE=8,16,32 --vary T=float,double\n"
                                "  clcache warm kernels.toml --into /opt/app/kernels\n"
                                "  clcache warm --recorded            # after a driver update",
                                warm);
        app->add_option("paths", given_.words, "Kernel files, folders of them, or manifests")
            ->type_name("PATH")
            ->option_text("[PATH...]");
        app->add_option("--options", given_.options,
                        "Build options, as the application passes them")
            ->type_name("TEXT");
        add_repeatable(app, "--vary", given_.vary, "NAME=A,B",
                       "Build with -DNAME=A, and again with -DNAME=B. Repeat the flag to build "
                       "every combination");
        add_repeatable(app, "-d,--device", given_.devices, "DEVICE",
                       "Build only for this device: its number in `clcache doctor`, cpu, gpu, or "
                       "part of its name");
        add_repeatable(app, "--work-group-size", given_.work_group_sizes, "SIZE",
                       "A local size that the kernels will be launched with, such as 64 or 16x16");
        CLI::Option* recorded =
            app->add_flag("--recorded", given_.recorded,
                          "Build the stored recipes for today's drivers and devices");
        app->add_option("--application,--app", given_.filter.application,
                        "With --recorded, build only this application's recipes")
            ->type_name("TEXT")
            ->needs(recorded);
        app->add_flag("--pending", given_.pending,
                      "Do the background work, and return when none is left");
        add_into(app);
        app->add_option("-j,--jobs", given_.parallel,
                        "Run this many builds at a time (default: one for each core)")
            ->type_name("N")
            ->check(CLI::Range(1, 4096));
        app->add_option(
               "--timeout", given_.timeout,
               std::format("Give up a build after this long (default: {})", given_.timeout))
            ->type_name("SECONDS")
            ->check(CLI::Range(1, 1'000'000));
        app->add_flag("-q,--quiet", given_.quiet, "Print failures only");
    }

    void add_filter(CLI::App* app, const char* keys_usage = "[KEY...]",
                    const char* about_keys = "Only the entries with these keys") {
        Filter& filter = given_.filter;
        const auto add = [&](const std::string& name, auto& value, auto parse, const char* type,
                             const char* about) {
            const auto set = [=, &value](const std::string& text) {
                try {
                    // An empty value, as from an unset shell variable, must not select everything.
                    if (trimmed(text).empty()) throw BadInput("the value is empty");
                    value = parse(text);
                } catch (const BadInput& problem) {
                    throw BadInput(std::format("{} {}: {}", name, text, problem.what()));
                }
            };
            app->add_option_function<std::string>(name, set, about)
                ->type_name(type)
                ->group(filters_group);
        };
        const std::identity text;
        app->add_option("keys", filter.keys, about_keys)->type_name("KEY")->option_text(keys_usage);
        add("-d,--device", filter.device, text, "TEXT", "Part of the device's or platform's name");
        add("--application,--app", filter.application, text, "TEXT",
            "Part of the application's name");
        add("-k,--kernel", filter.kernel, text, "TEXT", "Part of a kernel's name");
        add("--options", filter.options, text, "TEXT",
            "Built with all of these options, such as 'TILE=8 -w'");
        add("--older-than", filter.older_than, parse_age, "AGE",
            "Last used longer ago than an age such as 90s, 15m, 12h, 30d or 2w");
        add("--newer-than", filter.newer_than, parse_age, "AGE", "Last used within that age");
        add("--larger-than", filter.larger_than, parse_size, "SIZE",
            "Larger than a size such as 10MB");
        add("--smaller-than", filter.smaller_than, parse_size, "SIZE", "Smaller than that size");
        app->add_flag("--outdated", filter.outdated,
                      "Built by another version of a driver than the one that is installed")
            ->group(filters_group);
    }

    void add_listing() {
        CLI::App* ls = command("ls", "List the entries in the cache",
                               "  clcache ls --by-application\n  clcache ls --sort size\n"
                               "  clcache ls --kernel gemm --options TILE=8\n"
                               "  clcache ls --application openmm --json",
                               list);
        ls->add_flag("--by-application", given_.by_application,
                     "Show one line of sums for each application");
        ls->add_option("--sort", given_.order.by,
                       "Print one table in this order. By default, entries are in the order of "
                       "their last use")
            ->check(CLI::IsMember({"used", "created", "size", "time", "hits", "key", "kernel",
                                   "application", "device"}));
        ls->add_flag("-r,--reverse", given_.order.reverse, "Reverse the order");
        ls->add_flag("--purge", given_.purge, "Remove the entries, as `clcache purge` does")
            ->excludes("--by-application");
        add_filter(ls, "[FOLDER|BUNDLE] [KEY...]",
                   "Only the entries with these keys, or with these words in a kernel's or an "
                   "application's name or in their options. "
                   "Name a prebuilt folder or a bundle to list that in place of the cache");
        CLI::App* remove = command("purge", "Remove entries from the cache",
                                   "  clcache purge 3fa9\n  clcache purge --older-than 30d "
                                   "--dry-run\n  clcache purge --all",
                                   purge);
        add_filter(remove, "[FOLDER] [KEY...]",
                   "The entries to remove. Name a prebuilt folder to remove them from that, and "
                   "not from the cache");
        for (CLI::App* app : {ls, remove}) {
            const std::string when = app == ls ? " (with --purge)" : "";
            app->add_flag("--all", given_.all, "Remove every entry" + when);
            app->add_flag("-n,--dry-run", given_.dry_run, "Only show what would be removed" + when);
        }
    }

    void add_show() {
        CLI::App* app =
            command("show", "Show an entry's options, headers, driver and build log",
                    "  clcache show 3fa9\n  clcache show 3fa9 --source > kernel.cl", show);
        app->add_option("key", given_.filter.keys,
                        "The entry's key, or a kernel's or an application's name that only it has")
            ->option_text("KEY")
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
        app->add_flag("--native", given_.native,
                      "Print only the GPU code that NVIDIA's driver made from the binary")
            ->excludes("--json")
            ->excludes(source)
            ->excludes(binary);
    }

    void add_carrying() {
        CLI::App* out = command("export", "Write entries to a bundle",
                                "  clcache export app.bundle --application solver\n  clcache "
                                "export all.bundle --with-sources",
                                export_bundle);
        CLI::App* in = command(
            "import", "Add a bundle's entries to the cache",
            "  clcache import app.bundle\n  clcache import app.bundle --into /opt/app/kernels",
            import_bundle);
        out->add_option("file", given_.file, "The bundle to write");
        in->add_option("file", given_.file,
                       "The bundle to read. Without --into, a missing file is no error");
        for (CLI::App* app : {out, in})
            app->get_option("file")->required()->type_name("FILE")->option_text("FILE");
        out->add_flag("--with-sources", given_.with_sources,
                      "Add the entries' recipes, which hold their sources");
        add_filter(out);
        add_into(in);
    }

    void add_sharing() {
        CLI::App* out = command("push", "Send entries to the remote",
                                "  clcache push\n  clcache push --application solver", push);
        out->add_flag("--force", given_.force,
                      "Also replace the entries that the remote has already");
        CLI::App* in =
            command("pull", "Fetch entries from the remote",
                    "  clcache pull\n  clcache pull --device H100 --newer-than 7d", pull);
        for (CLI::App* app : {out, in}) add_filter(app);
    }

    void add_upkeep() {
        command("explain", "Say why the last build missed, or how two entries differ",
                "  clcache explain\n  clcache explain 3fa9\n  clcache explain 3fa9 c01d", explain)
            ->add_option("keys", given_.filter.keys, "An entry to explain, or two to compare")
            ->expected(1, 2)
            ->option_text("[KEY [KEY]]")
            ->type_name("KEY");
        command("doctor", "Check the set-up, with a real miss and hit on each device",
                "  clcache doctor", doctor);
        command("stats", "Show hits, misses, the compile time avoided, and the cache's size",
                "  clcache stats\n  clcache stats --zero", stats)
            ->add_flag("-z,--zero", given_.zero, "Set the counters to zero");
        command("verify", "Check every stored file for damage",
                "  clcache verify\n  clcache verify --repair", verify)
            ->add_flag("--repair", given_.repair,
                       "Remove damaged files, and give another try to entries that the driver once "
                       "refused or crashed on");
    }

    void add_config() {
        CLI::App* app =
            command("config", "Show the settings, or change one",
                    "  clcache config\n  clcache config max_size 10G\n  clcache config max_size\n"
                    "  clcache config --unset max_size",
                    nullptr);
        const auto add_word = [this](const std::string& word) { given_.words.push_back(word); };
        CLI::Option* setting =
            app->add_option_function<std::string>("setting", add_word,
                                                  "The setting to show or change. Without one, all "
                                                  "are shown, with where each came from")
                ->type_name("SETTING")
                ->option_text("[SETTING]");
        app->add_option_function<std::string>(
               "value", add_word, "The new value, which is written to the settings file")
            ->type_name("VALUE")
            ->option_text("[VALUE]");
        app->add_option_function<std::string>(
               "--unset", [this](const std::string& name) { given_.unset = name; },
               "Remove a setting from the settings file")
            ->type_name("SETTING")
            ->excludes(setting);
    }

    CLI::App app_{
        "clcache caches OpenCL program binaries, so that each build is compiled only once",
        "clcache"};
    Command* action_ = nullptr;
    Arguments given_;
};

}  // namespace

int main(int count, char** words) {
    try {
        const int status = CommandLine().execute(os::start_program(count, words));
        if (std::fflush(stdout) != 0)
            throw std::system_error(errno, std::generic_category(), "standard output");
        return status;
    } catch (const BadInput& mistake) {
        print_message(mistake.what());
        return 2;
    } catch (const std::exception& error) {
        print_message(error.what());
        return 1;
    }
}
