// This process, as a guest in someone else's application.
#pragma once

#include <string>
#include <vector>

#include "os/channel.hpp"
#include "os/file.hpp"

namespace clcache::os {

/// NAME=value strings.
using Environment = std::vector<std::string>;
Environment environment();
/// Those whose names are `matches_any`.
Environment environment(std::string_view names);
inline std::string_view name_of(std::string_view variable) {
    return variable.substr(0, variable.find('='));
}
/// Empty when unset.
std::string variable(const char* name);
/// The value of the first in a space-separated list that has one.
std::string first_variable(std::string_view names);
/// Up to `size` bytes of this process's memory, from the start of a variable's value and on past
/// its end. Empty if the variable is unset or the memory cannot be read.
std::string memory_from_variable(const char* name, size_t size);
void set_variable(const char* name, const std::string& value);

int process_id();
bool is_running(int process);
unsigned user_id();
/// Set-uid, set-gid or given capabilities: the environment is not to be trusted.
bool is_privileged();
std::string host_name();
/// The same for all processes under one running kernel, containers included.
std::string kernel_instance();
/// The program's name; for an interpreter, its script's.
std::string application_name();
std::string application_name(const std::vector<std::string>& words);
bool is_main_thread();
/// As process 1 or a subreaper: then even what is spawned detached becomes its child.
bool adopts_orphans();
/// Whether this is part of a container's command or a batch job, whose end kills all that is left.
bool is_in_container_or_batch_job();
/// Everything about the processor that can steer code generation.
std::string cpu_features();

/// Starts a program that shares no descriptor, session or signal with this process, and that
/// leaves it neither a child to reap nor a SIGCHLD. A `channel` becomes its standard input.
void spawn_detached(const std::vector<std::string>& command, const Environment& environment,
                    const Channel* channel = nullptr);

/// The null-terminated array that exec takes. It points into `strings`.
std::vector<char*> c_strings(const std::vector<std::string>& strings);

}  // namespace clcache::os
