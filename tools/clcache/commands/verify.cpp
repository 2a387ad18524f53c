#include <nlohmann/json.hpp>

#include <format>

#include "commands/commands.hpp"
#include "store/frame.hpp"
#include "store/trim.hpp"

namespace clcache::cli {
namespace {

/// Throws Damaged, NewerFormat or a system error.
void check_file(const Folder& folder, const Key& key, Item item) {
    const fs::path path = folder.path(key, item);
    const std::optional<std::string> bytes = folder.read(path);
    if (!bytes && os::status(path)) throw Damaged("another user could have written it");
    if (!bytes) return;  // evicted just now
    if (item == Item::recipe) {
        Recipe::from_bytes(*bytes, key);
    } else {
        Entry::from_bytes(*bytes, key).check();
    }
}

}  // namespace

int verify(const Settings& settings, const Arguments& arguments) {
    const bool repair = arguments.repair;
    const Store store(settings);
    const Folder& folder = repair ? writable_folder(store) : own_folder(store);
    size_t sound = 0;
    size_t newer = 0;
    size_t set_aside = 0;
    Json damaged = Json::array();
    folder.for_each_item([&](const Key& key, Item item, const os::FileInfo&) {
        const fs::path path = folder.path(key, item);
        if (item == Item::set_aside || item == Item::job_failed) {
            set_aside += item == Item::set_aside ? 1 : 0;
            if (repair) os::remove_or_throw(path);
            return;
        }
        if (item == Item::recipe && settings.shared &&
            os::User::owner_of(os::security_of(path).value_or(os::Security())) !=
                os::User::current())
            return;
        try {
            check_file(folder, key, item);
            ++sound;
        } catch (const NewerFormat&) {
            ++newer;
        } catch (const std::exception& problem) {
            damaged.push_back(
                {{"key", hex(key)}, {"file", path.string()}, {"problem", problem.what()}});
            if (!arguments.json) print_line(path.string() + ": " + problem.what());
            if (repair) os::remove_or_throw(path);
        }
    });
    if (repair && os::status(folder.entries())) {
        os::remove(folder.index());
        list_entries(store, folder);
        trim(folder, settings.max_size);
    }

    if (arguments.json) {
        print_json({{"sound", sound},
                    {"damaged", damaged},
                    {"newer", newer},
                    {"set_aside", set_aside},
                    {"repaired", repair}});
    } else {
        print_line(std::format("{} sound, {} damaged{}.", counted(sound, "file"), damaged.size(),
                               damaged.empty() ? ""
                               : repair        ? " and removed"
                                               : "; `clcache verify --repair` removes them"));
        if (newer > 0) print_line(counted(newer, "file") + " of a newer format left alone.");
        if (set_aside > 0) {
            print_text(
                counted(set_aside, "key") + " set aside after the driver failed on them" +
                (repair ? ": they will be tried again." : "; --repair gives them another try."));
        }
    }
    return damaged.empty() || repair ? 0 : 1;
}

}  // namespace clcache::cli
