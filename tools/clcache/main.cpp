#include <CLI/CLI.hpp>

#include "background/policy.hpp"
#include "commands/commands.hpp"
#include "support/output.hpp"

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
        if (first == "manual") return manual(usages());
        if (first == "complete") return complete(usages(), {words + 2, words + count});
        try {
            app_.parse(take_command(count, words), words);
        } catch (const CLI::Success& request) {
            return app_.exit(request);
        } catch (const CLI::ParseError& error) {
            throw UsageError(std::string(error.what()) + " (see --help)");
        }
        if (!action_) {
            std::fputs(app_.help().c_str(), stderr);
            return 2;
        }
        return action_(Settings::load());
    }

private:
    std::vector<Usage> usages() const {
        std::vector<Usage> all;
        for (const CLI::App* app : app_.get_subcommands(nullptr)) {
            Usage& usage = all.emplace_back(Usage{app->get_name(), app->get_description()});
            for (const std::string& line : split(app->get_footer(), "\n")) {
                if (line.starts_with(' ')) usage.examples.emplace_back(trimmed(line));
            }
            for (const CLI::Option* option : app->get_options()) {
                if (!option->get_group().empty() && option != app->get_help_ptr())
                    usage.parameters.push_back(parameter_of(*option));
            }
        }
        return all;
    }

    static Parameter parameter_of(const CLI::Option& option) {
        Parameter parameter{.about = option.get_description()};
        for (const std::string& name : option.get_snames()) parameter.flags.push_back('-' + name);
        for (const std::string& name : option.get_lnames()) parameter.flags.push_back("--" + name);
        if (option.get_expected_max() == 0) return parameter;
        const std::string type = option.get_type_name();  // then a colon and what is checked
        parameter.value =
            has(type, '{') ? type.substr(type.find('{')) : type.substr(0, type.find(':'));
        return parameter;
    }

    /// What `run` is to start is not ours to parse. Returns the number of words that are.
    int take_command(int count, char** words) {
        if (count < 2 || std::string_view(words[1]) != "run") return count;
        int ours = 2;
        while (ours < count && words[ours][0] == '-' && std::string_view(words[ours]) != "--")
            ++ours;
        run_.command.assign(words + ours + (ours < count && words[ours][0] == '-' ? 1 : 0),
                            words + count);
        return ours;
    }

    using Action = std::function<int(const Settings&)>;

    CLI::App* command(const std::string& name, const std::string& about,
                      const std::string& examples, const Action& action) {
        CLI::App* added = app_.add_subcommand(name, about);
        added->footer("Examples:\n" + examples)->callback([this, action] { action_ = action; });
        added->add_flag("--json", json_, "Print JSON");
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
                    [this](const Settings& settings) {
                        run_.json = json_;
                        return run(settings, run_);
                    });
        app->add_flag("-q,--quiet", run_.quiet, "Print no summary line");
        app->add_flag("--wait", run_.wait,
                      "Wait until everything that was built is stored and uploaded");
        app->add_flag("--require-hits", run_.require_hits, "Fail if anything had to be compiled");
        app->add_flag("--prewarm", run_.prewarm,
                      "Build what it built before, on all cores, while it starts");
        app->add_flag("--report", run_.report, "Show where its start-up went");
        app->add_option("command", run_.command, "The program and its arguments")
            ->type_name("WORD");
    }

    void add_warm() {
        CLI::App* app =
            command("warm", "Build programs ahead of time",
                    "  clcache warm kernels/ --options='-I include -cl-mad-enable'\n"
                    "  clcache warm gemm.cl --vary TILE=8,16,32 --vary T=float,double --device 0\n"
                    "  clcache warm kernels.toml --into /opt/app/kernels\n"
                    "  clcache warm --recorded            # after a driver update",
                    [this](const Settings& settings) {
                        warm_.json = json_;
                        return warm(settings, warm_);
                    });
        app->add_option("paths", warm_.paths, "Kernel files, folders of them, or .toml manifests")
            ->type_name("PATH");
        app->add_option("--options", warm_.options,
                        "Build options, as the application passes them");
        add_repeatable(app, "--vary", warm_.vary, "NAME=A,B",
                       "Build with -DNAME=A, and with -DNAME=B; repeat for a grid");
        add_repeatable(app, "-d,--device", warm_.devices, "DEVICE",
                       "A number, cpu, gpu, or part of a name; default all");
        add_repeatable(app, "--work-group-size", warm_.work_group_sizes, "64|16x16",
                       "A local size that the kernels will be launched with");
        CLI::Option* recorded =
            app->add_flag("--recorded", warm_.recorded, "Build again what applications have built");
        app->add_option("--application,--app", warm_.application,
                        "With --recorded: only this application's")
            ->needs(recorded);
        app->add_flag("--pending", warm_.pending,
                      "Do the background work, and return when none is left");
        app->add_option("--into", warm_.into,
                        "Fill this world-readable folder, for CLCACHE_PREBUILT")
            ->type_name("DIR");
        app->add_option("-j,--jobs", warm_.parallel,
                        "Processes at a time; default one for each core")
            ->type_name("N")
            ->check(CLI::Range(1, 4096));
        app->add_option("--timeout", warm_.timeout, "Seconds that one build may take")
            ->type_name("N")
            ->check(CLI::Range(1, 1'000'000))
            ->capture_default_str();
        app->add_flag("-q,--quiet", warm_.quiet, "Print failures only");
    }

    static void add_filter(CLI::App* app, Filter& filter) {
        const auto text = [&](const std::string& name, std::string& value, const std::string& type,
                              const std::string& about) {
            // An empty value, as from an unset shell variable, must not select everything.
            const auto filled = [](const std::string& given) {
                return given.empty() ? "the value is empty" : "";
            };
            app->add_option(name, value, about)->type_name(type)->check(filled)->group("Filters");
        };
        app->add_option("keys", filter.keys, "Keys, or unique starts of them")->type_name("KEY");
        text("-d,--device", filter.device, "TEXT", "Part of the device's or platform's name");
        text("--application,--app", filter.application, "TEXT", "Part of the application's name");
        text("-k,--kernel", filter.kernel, "TEXT", "Part of a kernel's name");
        text("--older-than", filter.older_than, "AGE",
             "Last used longer ago than 90s, 15m, 12h, 30d or 2w");
        text("--newer-than", filter.newer_than, "AGE", "Last used since then");
        text("--larger-than", filter.larger_than, "SIZE", "Larger than a size such as 10MB");
        text("--smaller-than", filter.smaller_than, "SIZE", "Smaller than that");
        app->add_flag("--outdated", filter.outdated,
                      "Made by another version of a driver that is here")
            ->group("Filters");
    }

    void add_listing() {
        const auto with_list = [this](auto function) {
            return [this, function](const Settings& settings) {
                list_.json = json_;
                return function(settings, list_);
            };
        };
        CLI::App* ls = command("ls", "List the cached binaries",
                               "  clcache ls --sort size\n  clcache ls --application openmm "
                               "--json\n  clcache ls --outdated --purge",
                               with_list(list));
        ls->add_option("--sort", list_.sort, "The order")
            ->check(CLI::IsMember({"used", "created", "size", "time", "hits", "key", "kernel",
                                   "application", "device"}))
            ->capture_default_str();
        ls->add_flag("-r,--reverse", list_.reverse, "Reverse the order");
        ls->add_flag("--purge", list_.purge, "Remove what is listed");
        CLI::App* remove = command("purge", "Remove cached binaries",
                                   "  clcache purge 3fa9\n  clcache purge --older-than 30d "
                                   "--dry-run\n  clcache purge --all",
                                   with_list(purge));
        for (CLI::App* app : {ls, remove}) {
            app->add_flag("--all", list_.all, "Needed to remove everything");
            app->add_flag("-n,--dry-run", list_.dry_run, "Only show what would be removed");
            add_filter(app, list_.filter);
        }
    }

    void add_show() {
        CLI::App* app = command("show", "Show one entry",
                                "  clcache show 3fa9\n  clcache show 3fa9 --source > kernel.cl",
                                [this](const Settings& settings) {
                                    show_.json = json_;
                                    return show(settings, show_);
                                });
        app->add_option("key", show_.key, "Its key, or a unique start of it")
            ->required()
            ->type_name("KEY");
        CLI::Option* source =
            app->add_flag("--source", show_.source, "Print only its source")->excludes("--json");
        CLI::Option* binary =
            app->add_flag("--binary", show_.binary, "Print only the driver's binary")
                ->excludes("--json")
                ->excludes(source);
        app->add_flag("--native", show_.native, "Print only its native code (NVIDIA)")
            ->excludes("--json")
            ->excludes(source)
            ->excludes(binary);
    }

    void add_carrying() {
        const auto with_carry = [this](auto function) {
            return [this, function](const Settings& settings) {
                carry_.json = json_;
                return function(settings, carry_);
            };
        };
        CLI::App* out = command("export", "Write entries to one file",
                                "  clcache export app.bundle --application solver\n  clcache "
                                "export all.bundle --with-sources",
                                with_carry(export_bundle));
        CLI::App* in = command(
            "import", "Take in an exported file",
            "  clcache import app.bundle\n  clcache import app.bundle --into /opt/app/kernels",
            with_carry(import_bundle));
        for (CLI::App* app : {out, in})
            app->add_option("file", carry_.file, "The bundle")->required()->type_name("FILE");
        out->add_flag("--with-sources", carry_.with_sources,
                      "Add recipes, which hold the sources and headers");
        add_filter(out, carry_.filter);
        in->add_option("--into", carry_.into,
                       "Fill this world-readable folder, for CLCACHE_PREBUILT")
            ->type_name("DIR");
    }

    void add_sharing() {
        CLI::App* out = command(
            "push", "Send entries to the remote",
            "  clcache push\n  clcache push --application solver",
            [this](const Settings& settings) { return push(settings, shared_, force_, json_); });
        out->add_flag("--force", force_,
                      "Replace the remote's entries even where they seem as good");
        CLI::App* in =
            command("pull", "Fetch entries from the remote",
                    "  clcache pull\n  clcache pull --device H100 --newer-than 7d",
                    [this](const Settings& settings) { return pull(settings, shared_, json_); });
        for (CLI::App* app : {out, in}) add_filter(app, shared_);
    }

    void add_upkeep() {
        command("explain", "Say why the last miss missed, or how two entries differ",
                "  clcache explain\n  clcache explain 3fa9\n  clcache explain 3fa9 c01d",
                [this](const Settings& settings) { return explain(settings, explained_, json_); })
            ->add_option("keys", explained_, "An entry to explain, or two to compare")
            ->expected(1, 2)
            ->type_name("KEY");
        command("doctor", "Check the set-up, with a real miss and hit on each device",
                "  clcache doctor",
                [this](const Settings& settings) { return doctor(settings, json_); });
        command("stats", "Show hits, misses, time saved and size",
                "  clcache stats\n  clcache stats --zero",
                [this](const Settings& settings) { return stats(settings, zero_, json_); })
            ->add_flag("-z,--zero", zero_, "Set the counters to zero");
        command("verify", "Check every stored file", "  clcache verify\n  clcache verify --repair",
                [this](const Settings& settings) { return verify(settings, repair_, json_); })
            ->add_flag("--repair", repair_,
                       "Remove what is damaged, rebuild the index, and retry what was set aside");
        command("config", "Show each setting and where it came from", "  clcache config",
                [this](const Settings& settings) { return config(settings, json_); });
    }

    CLI::App app_{"A program binary cache for OpenCL.", "clcache"};
    Action action_;
    bool json_ = false;
    RunArguments run_;
    WarmArguments warm_;
    ListArguments list_;
    ShowArguments show_;
    CarryArguments carry_;
    Filter shared_;
    std::vector<std::string> explained_;
    bool force_ = false;
    bool zero_ = false;
    bool repair_ = false;
};

}  // namespace

int main(int count, char** words) {
    try {
        const int status = CommandLine().execute(count, words);
        if (std::fflush(stdout) != 0)
            throw std::system_error(errno, std::generic_category(), "standard output");
        return status;
    } catch (const UsageError& mistake) {
        warn(mistake.what());
        return 2;
    } catch (const BadSetting& mistake) {
        warn(mistake.what());
        return 2;
    } catch (const std::exception& error) {
        warn(error.what());
        return 1;
    }
}
