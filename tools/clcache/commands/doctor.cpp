#include <nlohmann/json.hpp>

#include <format>

#include "attach/environment.hpp"
#include "attach/loader.hpp"
#include "commands/commands.hpp"
#include "store/trim.hpp"
#include "support/builder.hpp"
#include "support/variables.hpp"

namespace clcache::cli {
namespace {

class Doctor {
public:
    Doctor(const Settings& settings, bool json) : settings_(settings), json_(json) {}

    int examine() {
        check("settings", "Unset the variable, or run `clcache config --unset disable`.",
              [&] { return describe_settings(); });
        for (const UnknownVariable& variable : unknown_variables())
            note("settings", variable.problem(), variable.suggestion());
        check("loader", "Until then, `clcache run` may leave programs uncached.", describe_loader);
        const std::string_view command =
            os::by_system("eval \"$(clcache env)\"", "clcache env | Invoke-Expression");
        note("shell",
             is_on_for_session()
                 ? "clcache is on for all programs that start here"
                 : std::format("clcache is off here, except under `clcache run`; `{}` turns it on",
                               command));
        const bool has_folder = check("folder",
                                      std::format("Name a folder of your own in CLCACHE_DIR, or "
                                                  "correct this one's owner and permissions ({}).",
                                                  os::by_system("chmod 700", "icacls")),
                                      [&] { return describe_folder(); });
        if (has_folder) {
            check("size", "Make room on that disk, or name another in CLCACHE_DIR.",
                  [&] { return describe_size(); });
            check("entries", "Run `clcache verify --repair`.", [&] { return describe_entries(); });
        }
        for (const Folder& folder : store_.folders()) {
            if (&folder == store_.own()) continue;
            check("prebuilt",
                  folder.trust_problem().empty()
                      ? "Make it with `clcache warm --into` or `clcache import --into`, or take it "
                        "out "
                        "of CLCACHE_PREBUILT."
                      : "Let only its owner write it, or take it out of CLCACHE_PREBUILT.",
                  [&] { return describe_prebuilt(folder); });
        }
        if (settings_.remote.is_set()) examine_remote();
        examine_devices();
        if (json_) print_json({{"problems", problems_}, {"checks", checks_}});
        return problems_ == 0 ? 0 : 1;
    }

private:
    /// Without a remedy, all is well.
    bool note(const std::string& subject, const std::string& detail,
              const std::string& remedy = "") {
        const bool ok = remedy.empty();
        problems_ += ok ? 0 : 1;
        checks_.push_back({{"subject", subject},
                           {"ok", ok},
                           {"detail", detail},
                           {"remedy", ok ? Json() : Json(remedy)}});
        if (json_) return ok;
        const std::string verdict =
            ok ? paint("ok     ", Colour::green) : paint("PROBLEM", Colour::red);
        print_labelled(std::format("{} {:<9} ", verdict, subject), 18,
                       ok ? detail : detail + '\n' + remedy);
        return ok;
    }

    bool check(const std::string& subject, const std::string& remedy,
               const std::function<std::string()>& describe) try {
        return note(subject, describe());
    } catch (const std::exception& problem) {
        return note(subject, problem.what(), remedy);
    }

    std::string describe_settings() const {
        if (settings_.disable)
            throw std::runtime_error("caching is turned off by " +
                                     settings_.given.at("disable").origin);
        return settings_.readonly ? "read-only: nothing new is stored" : "caching is on";
    }

    std::string describe_folder() const {
        if (settings_.dir.empty())
            throw std::runtime_error(
                std::format("there is none, because nothing is set in CLCACHE_DIR or in {}",
                            os::cache_folder_variables));
        const Folder folder =
            store_.own() ? *store_.own() : Folder(settings_.dir, Folder::Access::owner);
        if (!folder.trust_problem().empty()) throw std::runtime_error(folder.trust_problem());
        if (!settings_.readonly) {
            const fs::path probe = folder.temporaries() / (os::unique_name() + ".clcache");
            folder.put(probe, "probe");
            os::remove(probe);
        }
        return folder.root().string() + (folder.is_on_network()
                                             ? ", on a file system that other hosts may share"
                                             : ", on a local file system");
    }

    std::string describe_size() const {
        const uint64_t size = measure(*store_.own()).size;
        std::error_code absent;
        const uint64_t room = fs::space(settings_.dir, absent).available;
        if (room < uint64_t{16} << 20)
            throw std::runtime_error("the disk has only " + show_size(room) + " free");
        return std::format("the folder takes {} on disk, of at most {}{}", show_size(size),
                           show_size(settings_.max_size),
                           absent ? "" : "; the disk has " + show_size(room) + " free");
    }

    struct Fit {
        size_t entries = 0;
        size_t misfits = 0;
        std::string text;
    };

    /// How many of a folder's entries this machine can use, and why not the rest.
    Fit fit_of(const Folder& folder) const {
        const std::vector<Row> rows = list_entries(store_, folder);
        std::map<std::string, size_t> reasons;
        std::map<std::string, std::string> reason_by_device;  // so that one entry of each is read
        for (const Row& row : rows) {
            const auto [known, fresh] = reason_by_device.try_emplace(row.driver + row.hardware);
            if (fresh) known->second = misfit(read_entry(row).description.device);
            ++reasons[known->second];
        }
        const size_t fitting = reasons[""];
        reasons.erase("");
        std::string text = std::format("{}, of which {} fit this machine",
                                       counted(rows.size(), "entry", "entries"), fitting);
        for (const auto& [why, count] : reasons) text += std::format("; {} {}", count, why);
        return {rows.size(), rows.size() - fitting, text};
    }

    std::string describe_entries() const {
        const Fit fit = fit_of(*store_.own());
        const bool can_rebuild = fit.misfits > 0 && std::ranges::any_of(store_.own()->stored_keys(),
                                                                        &StoredKey::has_recipe);
        return fit.text +
               (can_rebuild ? ". `clcache warm --recorded` builds them for this machine" : "");
    }

    std::string describe_prebuilt(const Folder& folder) const {
        if (!folder.trust_problem().empty()) throw std::runtime_error(folder.trust_problem());
        if (!os::exists(folder.root()))
            throw std::runtime_error(folder.root().string() + " does not exist");
        const Fit fit = fit_of(folder);
        if (fit.entries == 0)
            throw std::runtime_error(folder.root().string() + " holds no entries");
        return folder.root().string() + " holds " + fit.text;
    }

    void examine_remote() {
        const std::string address = settings_.remote.address.shown();
        try {
            const Stopwatch stopwatch;
            remote::Remote(store_, remote::TimeBudget::for_each_call(remote::TimeBudget::usual))
                .probe();
            note("remote", std::format("{} can be read{}; that took {}", address,
                                       settings_.remote.readonly ? "" : " and written",
                                       show_duration(stopwatch.micros())));
        } catch (const BadInput& problem) {
            note("remote", problem.what(), "Give it a secret, or unset CLCACHE_REMOTE.");
        } catch (const remote::Failure& failure) {
            note("remote", address + ": " + failure.what(),
                 failure.status == remote::ReplyCode::refused
                     ? "Check the credentials. If they are meant to be read-only, set "
                       "CLCACHE_REMOTE_READONLY=1."
                     : "Check the address and the server. Meanwhile programs are built and cached "
                       "here.");
        }
    }

    static std::string describe_own_cache(const driver::Device& device) {
        const driver::Traits& traits = driver::traits_of(device);
        if (traits.own_cache_off.empty()) return "it has no cache of its own that clcache knows of";
        return driver::own_cache_is_on(traits) ? "its own cache is on, which does no harm"
                                               : "its own cache is off";
    }

    /// Two builds of a new program, each in a fresh process, through a cache made for the purpose.
    std::string miss_then_hit(size_t device) const {
        const os::TemporaryFolder scratch;
        const fs::path file = scratch.path() / "probe.cl";
        os::File::create(file, os::Permissions::user_only())
            .value()
            .write("kernel void probe(global long* x) { x[0] = 0x" + os::unique_name() + "; }");
        const BuildTask task{{file.string(), "", scratch.path().string()}, {}, {}, device};
        std::vector<Built> builds;
        for (int round = 0; round < 2; ++round) {
            build_all({task}, {.into = (scratch.path() / "cache").string(), .local_only = true}, 1,
                      120s, [&](size_t, const Built& built) { builds.push_back(built); });
            if (builds.back().status == Built::Verdict::failed)
                throw std::runtime_error(builds.back().problem);
        }
        if (builds[1].status != Built::Verdict::cached)
            throw std::runtime_error("the second build was no hit");
        return std::format("a miss took {}, and a hit {}", show_duration(builds[0].micros),
                           show_duration(builds[1].micros));
    }

    void examine_devices() {
        std::vector<Described> devices;
        check("drivers",
              "Install an OpenCL loader and your device's driver, or PoCL, and look at "
              "OCL_ICD_VENDORS if it is set.",
              [&] {
                  devices = describe_devices();
                  if (devices.empty()) throw std::runtime_error("the loader finds no device");
                  return counted(devices.size(), "device");
              });
        for (size_t i = 0; i < devices.size(); ++i) {
            const driver::Device& device = devices[i].device;
            const std::string subject = std::format("device {}", i);
            note(subject, std::format("{}, {} {}; {}", device.name, device.platform,
                                      device.driver_version, describe_own_cache(device)));
            check(subject,
                  "Programs still run there, uncached. Try without the driver's variables, and "
                  "with a newer driver.",
                  [&] { return miss_then_hit(i); });
        }
    }

    const Settings& settings_;
    const Store store_{settings_};
    bool json_;
    size_t problems_ = 0;
    Json checks_ = Json::array();
};

}  // namespace

int doctor(const Settings& settings, const Arguments& arguments) {
    return Doctor(settings, arguments.json).examine();
}

}  // namespace clcache::cli
