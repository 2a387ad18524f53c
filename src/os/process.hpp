// This process, as a guest in someone else's application.
#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "os/conventions.hpp"
#include "os/file.hpp"

namespace clcache::os {

/// NAME=value strings.
using Environment = std::vector<std::string>;
Environment environment();
/// The environment as it was when clcache was loaded.
const Environment& first_environment();
/// `matches_any` for the name of a variable, whose case does not count on Windows.
bool is_variable_in(std::string_view names, std::string_view name);
/// The variables whose names are in such a list.
Environment environment(std::string_view names);
inline std::string_view name_of(std::string_view variable) {
    return variable.substr(0, variable.find('='));
}
/// Empty when unset.
std::string variable(const char* name);
/// The value of the first in a space-separated list that has one.
std::string first_variable(std::string_view names);
/// ocl-icd ends each item of a list by writing a NUL over its separator, in the environment itself,
/// so child processes inherit only the first. This rejoins them, up to the item with that ending.
void restore_cut_list(const char* name, std::string_view last_item);
void set_variable(const char* name, const std::string& value);
/// The values, as NAME=bytes, of a key under HKEY_LOCAL_MACHINE in the registry of Windows.
Environment registry_values(std::string_view key);

int process_id();
bool is_running(int process);
std::string host_name();
/// The same for all processes under one running kernel, containers included.
std::string kernel_instance();
/// The program's name; for an interpreter, its script's.
std::string application_name();
std::string application_name(const std::vector<std::string>& words);
/// Whether Windows is loading or unloading a DLL on this thread, as in DllMain or a DLL's static
/// destructors. No other thread can start or end then, so nothing may wait or spawn.
bool holds_loader_lock();
/// As process 1 or a subreaper: then even what is spawned detached becomes its child.
bool adopts_orphans();
/// Whether this is part of a container's command or a batch job, whose end kills all that is left.
bool is_in_container_or_batch_job();
/// Everything about the processor that can steer code generation.
std::string cpu_features();

/// For `main`: returns the arguments after the program's name in UTF-8, and makes the standard
/// streams carry plain bytes.
std::vector<std::string> start_program(int count, char** words);
/// Empty if the stream is not a terminal.
std::optional<size_t> terminal_width(std::FILE* stream);
/// Makes writing to a closed pipe or socket an error, and not the end of this process.
void survive_broken_pipes();
/// Leaves the processors and the disk to any other process that wants them. Children inherit that.
void use_idle_time_only();
/// Has `finish` called at the exit before any static object is destroyed, as far as this thread can
/// arrange that. Windows needs no such thing, because it ends all other threads first.
void before_static_destructors(void (*finish)());
/// Whether a library's code may wait and start processes at the end of the process.
constexpr bool has_exit_hook = !is_windows;
/// If so, has `hook` called once the application's own exit handlers have run. No result may depend
/// on it.
void after_exit_handlers(void (*hook)());

}  // namespace clcache::os
