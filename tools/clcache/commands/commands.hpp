// Each command, with the arguments that main.cpp parses for it. All return the exit status.
#pragma once

#include <string>
#include <vector>

#include "config/settings.hpp"
#include "os/threads.hpp"
#include "support/filter.hpp"
#include "support/usage.hpp"
#include "support/usage_error.hpp"

namespace clcache::cli {

struct RunArguments {
    std::vector<std::string> command;
    bool quiet = false;
    bool wait = false;
    bool require_hits = false;
    bool report = false;
    bool prewarm = false;
    bool json = false;
};
int run(const Settings& settings, const RunArguments& arguments);

struct WarmArguments {
    std::vector<std::string> paths;
    std::string options;
    std::vector<std::string> vary;
    std::vector<std::string> devices;
    std::vector<std::string> work_group_sizes;
    std::string application;
    std::string into;
    unsigned parallel = os::processor_count();
    unsigned timeout = 3600;
    bool recorded = false;
    bool pending = false;
    bool quiet = false;
    bool json = false;
    bool beside_application = false;  ///< for `run --prewarm`
};
int warm(const Settings& settings, const WarmArguments& arguments);
int play_role(const Settings& settings, const std::vector<std::string>& words);

struct ListArguments {
    Filter filter;
    std::string sort = "used";
    bool reverse = false;
    bool purge = false;
    bool all = false;
    bool dry_run = false;
    bool json = false;
};
int list(const Settings& settings, const ListArguments& arguments);
int purge(const Settings& settings, const ListArguments& arguments);

struct ShowArguments {
    std::string key;
    bool source = false;
    bool binary = false;
    bool native = false;
    bool json = false;
};
int show(const Settings& settings, const ShowArguments& arguments);

int explain(const Settings& settings, const std::vector<std::string>& prefixes, bool json);

struct CarryArguments {
    std::string file;
    Filter filter;
    std::string into;
    bool with_sources = false;
    bool json = false;
};
int export_bundle(const Settings& settings, const CarryArguments& arguments);
int import_bundle(Settings settings, const CarryArguments& arguments);

int push(const Settings& settings, const Filter& filter, bool force, bool json);
int pull(const Settings& settings, const Filter& filter, bool json);

int doctor(const Settings& settings, bool json);
int stats(const Settings& settings, bool zero, bool json);
int verify(const Settings& settings, bool repair, bool json);
int config(const Settings& settings, bool json);

int manual(const std::vector<Usage>& usages);
/// `words` are those after `clcache`, up to the one that is being typed.
int complete(const std::vector<Usage>& usages, const std::vector<std::string>& words);

}  // namespace clcache::cli
