// clcache export and clcache import.
#include <format>
#include <nlohmann/json.hpp>
#include <set>

#include "background/worker.hpp"
#include "commands/commands.hpp"
#include "store/bundle.hpp"

namespace clcache::cli {
namespace {

/// Adds a key's recipe, and those of a link's inputs.
void add_recipes(const Store& store, const Key& key, uint64_t build_micros, std::set<Key>& added,
                 BundleWriter& bundle) {
    const std::optional<Recipe> recipe =
        added.contains(key) ? std::nullopt : store.load_recipe(key);
    if (!recipe) return;
    added.insert(key);
    bundle.add(recipe->to_bytes(key, build_micros));
    for (const Key& input : recipe->linked) add_recipes(store, input, build_micros, added, bundle);
}

/// Checks all of a bundle, and returns the device of each entry.
std::vector<driver::Device> inspect(const os::File& file, uint64_t room) {
    const os::FileInfo status = file.status();
    if (!status.regular) throw Damaged("it is not a regular file");
    if (status.size > room / 10 * 9) {
        throw Damaged(std::format("at {} it is too large for CLCACHE_MAX_SIZE, which is {}",
                                  show_size(status.size), show_size(room)));
    }
    std::vector<driver::Device> devices;
    read_bundle(file, [&](const FrameHeader& header, std::string_view frame) {
        if (header.kind == Kind::recipe) {
            Recipe::from_bytes(frame, header.key);
            return;
        }
        const Entry entry = Entry::from_bytes(frame, header.key);
        entry.check();
        devices.push_back(entry.description.device);
    });
    return devices;
}

}  // namespace

int export_bundle(const Settings& settings, const Arguments& arguments) {
    const Store store(settings);
    background::drain(store);
    const std::vector<Row> rows = select(own_entries(store), arguments.filter);
    if (const auto target = os::status(arguments.file); target && !target->regular) {
        throw BadInput(arguments.file + " is not a regular file");
    }

    // A mistyped filter must not empty a bundle that is there.
    if (rows.empty() && os::status(arguments.file)) {
        print_message("there is nothing to export, so " + arguments.file + " is left as it was");
        if (arguments.json) print_json({{"entries", 0}, {"recipes", 0}, {"size", 0}});
        return 0;
    }
    if (rows.empty()) print_message("there is nothing to export, so the bundle is empty");

    BundleWriter bundle(arguments.file, arguments.with_sources);
    std::set<Key> recipes;
    for (const Row& row : rows) {
        Entry entry = read_entry(row);
        if (!arguments.with_sources) entry.forget_source();
        entry.hide_variables();
        bundle.add(entry.to_bytes());
        if (arguments.with_sources)
            add_recipes(store, row.key, entry.build_micros, recipes, bundle);
    }
    const uint64_t size = bundle.finish();
    if (arguments.json) {
        print_json({{"entries", rows.size()}, {"recipes", recipes.size()}, {"size", size}});
    } else {
        print_text(std::format("Exported {} and {} to {} ({}).",
                               counted(rows.size(), "entry", "entries"),
                               counted(recipes.size(), "recipe"), arguments.file, show_size(size)));
    }
    return 0;
}

int import_bundle(const Settings& given, const Arguments& arguments) {
    const Settings settings = given.for_publishing(arguments.into);
    const Store store(settings);
    writable_folder(store);
    const std::optional<os::File> file = os::File::open(arguments.file);
    if (!file) {
        // The first run of a CI job has no bundle yet, but an installer that lacks one is broken.
        if (!arguments.into.empty()) throw BadInput(arguments.file + ": no such file");
        print_message(arguments.file + " does not exist, so nothing was imported");
        if (arguments.json)
            print_json({{"entries", 0}, {"recipes", 0}, {"fit", 0}, {"misfits", Json::object()}});
        return 0;
    }
    std::vector<driver::Device> made_for;
    try {
        made_for = inspect(*file, settings.max_size);
    } catch (const std::exception& problem) {
        throw std::runtime_error(std::format("{} was refused, and nothing has changed: {}",
                                             arguments.file, problem.what()));
    }

    if (made_for.empty() && !arguments.into.empty())
        throw BadInput(arguments.file + " holds no entries, so the prebuilt folder would be empty");

    size_t recipes = 0;
    read_bundle(*file, [&](const FrameHeader& header, std::string_view frame) {
        if (header.kind == Kind::entry) {
            store.save(Entry::from_bytes(frame, header.key));
        } else if (settings.record) {
            store.save(header.key, Recipe::from_bytes(frame, header.key), header.build_micros);
            ++recipes;
        }
    });

    std::map<std::string, size_t> misfits;
    for (const driver::Device& device : made_for) ++misfits[misfit(device)];
    const size_t fit = misfits[""];
    misfits.erase("");
    if (arguments.json) {
        print_json({{"entries", made_for.size()},
                    {"recipes", recipes},
                    {"fit", fit},
                    {"misfits", misfits}});
        return 0;
    }
    print_line(std::format("Imported {} and {}; {} fit this machine.",
                           counted(made_for.size(), "entry", "entries"), counted(recipes, "recipe"),
                           fit));
    for (const auto& [why, count] : misfits)
        print_labelled("  ", 2, std::format("{}: {}", count, why));
    if (!misfits.empty() && recipes > 0)
        print_line("`clcache warm --recorded` builds the recipes for this machine.");
    return 0;
}

}  // namespace clcache::cli
