// clcache --background ROLE: the processes that clcache starts for itself.
#include "background/runner.hpp"
#include "background/uploader.hpp"
#include "background/worker.hpp"
#include "commands/commands.hpp"
#include "support/ahead.hpp"
#include "support/builder.hpp"

namespace clcache::cli {

int play_role(const Settings& settings, const std::vector<std::string>& words) {
    const std::string role = words.empty() ? "" : words[0];
    if (role == "builder") serve_as_builder(settings);
    if (role == "devices") serve_device_list(settings);
    const Store store(settings);
    if (role == "runner") background::serve_as_runner(store);
    if (role == "ahead") serve_ahead(store);
    if (role == "worker") {
        background::serve_as_worker(store);
    } else if (role == "uploader") {
        background::serve_as_uploader(store);
    } else if (role == "finisher" &&
               words.size() > 2) {  // then milliseconds for the remote, and keys
        std::set<Key> keys;
        for (const std::string& word : std::span(words).subspan(2))
            keys.insert(parse_digest(word).value());
        background::drain(store, {.beside_application = true, .only = keys});
        background::send_uploads(store, {.spare = std::stoi(words[1]) * 1ms, .only = keys});
    } else if (role == "prewarmer" && words.size() == 2) {
        return warm(
            settings,
            {.filter = {.application = words[1]}, .recorded = true, .beside_application = true});
    } else {
        throw BadInput("only clcache itself gives that flag");
    }
    return 0;
}

}  // namespace clcache::cli
