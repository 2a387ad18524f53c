#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/remote.hpp"
#include "config/values.hpp"

namespace clcache {

enum class WorkerMode { automatic, application, off };

struct Setting;

struct Settings {
    fs::path dir;  ///< absolute; empty if there is no home folder to derive it from
    uint64_t max_size = 0;
    bool disable = false;
    bool readonly = false;
    std::string log;
    std::vector<fs::path> prebuilt;
    bool shared = false;
    bool record = false;
    WorkerMode worker = WorkerMode::automatic;
    bool build_ahead = false;
    bool native = false;
    RemoteSettings remote;
    bool published = false;  ///< `dir` is being filled for CLCACHE_PREBUILT

    struct Given {
        std::string text;
        std::string origin;  ///< "default", a variable's name or the file's path
    };
    std::map<std::string, Given, std::less<>> given;

    static Settings defaults();
    /// The defaults, overridden by clcache.toml, overridden by the environment.
    /// Throws BadInput.
    static Settings load();
    /// These throw BadInput.
    void read(const fs::path& file);
    void set(std::string_view name, const std::string& text, const std::string& origin);
    /// For filling a folder that others will name in CLCACHE_PREBUILT: no sources, no eviction.
    /// Without a folder, these settings as they are.
    Settings for_publishing(const std::string& folder) const;
    /// Variables that give a child process these settings. The remote's settings are secrets.
    enum class Secrets { left_out, included };
    os::Environment to_environment(Secrets secrets = Secrets::left_out) const;
    /// A setting's value with its paths made absolute, so that it holds in any working folder.
    std::string resolved(const Setting& row) const;
    /// A setting's value, fit for printing.
    std::string shown(const Setting& row) const;
    bool uploads() const { return remote.is_set() && !remote.readonly; }
};

/// One row yields the variable, the key in clcache.toml, and the lines in `clcache config` and
/// the manual.
struct Setting {
    std::string_view name;
    std::string_view fallback;
    std::string_view meaning;
    void (*apply)(Settings&, const std::string& text);
    bool confidential = false;

    static constexpr std::string_view variable_prefix = "CLCACHE_";
    std::string variable() const;
};
std::span<const Setting> all_settings();
/// Throws BadInput, which suggests a setting with a similar name.
const Setting& setting_named(std::string_view name);
/// The setting that a misspelt name most likely means, or null.
const Setting* closest_setting(std::string_view name);

fs::path settings_file();

}  // namespace clcache
