// What the test programs need of Linux or Windows.
#pragma once

#ifdef _WIN32
#include <windows.h>
// This needs windows.h first.
#include <shellapi.h>
#else
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

/// The steps of the runner that one system alone has.
using Steps = std::map<std::string, std::function<void()>>;

#ifdef _WIN32

/// In UTF-8, without the program's name.
inline std::vector<std::string> arguments(int count, char** /*words*/) {
    wchar_t** wide = CommandLineToArgvW(GetCommandLineW(), &count);
    std::vector<std::string> words;
    for (int i = 1; i < count; ++i) words.push_back(std::filesystem::path(wide[i]).string());
    return words;
}

/// Wine's appends are not atomic, so a lock makes them so.
inline void append_to_file(const std::filesystem::path& path, const std::string& text) {
    HANDLE file = CreateFileW(path.c_str(), GENERIC_READ | FILE_APPEND_DATA,
                              FILE_SHARE_READ | FILE_SHARE_WRITE, nullptr, OPEN_ALWAYS, 0, nullptr);
    OVERLAPPED start{};
    LockFileEx(file, LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &start);
    DWORD written = 0;
    WriteFile(file, text.data(), static_cast<DWORD>(text.size()), &written, nullptr);
    CloseHandle(file);
}

/// Ends the process with the signal's number as its status.
inline void die_of(int signal) {
    TerminateProcess(GetCurrentProcess(), static_cast<UINT>(signal));
}

inline Steps system_steps(const std::string& value) {
    const std::wstring path = std::filesystem::path(value);
    return {
        // As a virus scanner might, it keeps everybody else from opening, or from removing, a file.
        {"hold",
         [=] { CreateFileW(path.c_str(), GENERIC_READ, 0, nullptr, OPEN_EXISTING, 0, nullptr); }},
        {"hold-shared",
         [=] {
             CreateFileW(path.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE, nullptr,
                         OPEN_EXISTING, 0, nullptr);
         }},
        {"set-variable", [=] { SetEnvironmentVariableW(path.c_str(), L"1"); }},
        {"load", [=] { LoadLibraryW(path.c_str()); }},
        {"call", [=] { GetProcAddress(LoadLibraryW(path.c_str()), "build")(); }},
    };
}

#else

inline std::vector<std::string> arguments(int count, char** words) {
    return {words + 1, words + count};
}

inline void append_to_file(const std::filesystem::path& path, const std::string& text) {
    const int fd = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0) return;
    if (write(fd, text.data(), text.size()) < 0) std::abort();
    close(fd);
}

inline void die_of(int signal) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

inline size_t open_descriptors() {
    size_t count = 0;
    DIR* folder = opendir("/proc/self/fd");
    while (folder != nullptr && readdir(folder) != nullptr) ++count;
    if (folder != nullptr) closedir(folder);
    return count;
}

/// As a program does that closes all descriptors and then opens files of its own.
inline void reuse_descriptors() {
    const int file = open("reused", O_WRONLY | O_CREAT, 0600);
    for (int fd = 3; fd < 64; ++fd) {
        struct stat info{};
        if (fstat(fd, &info) == 0 && S_ISSOCK(info.st_mode)) dup2(file, fd);
    }
}

/// As a daemon does, here during a build. Checks that its new files stay empty and open.
inline std::jthread close_descriptors_when(const std::string& path) {
    return std::jthread([path](const std::stop_token& stop) {
        while (access(path.c_str(), F_OK) != 0) usleep(1000);
        for (int descriptor = 3; descriptor < 1024; ++descriptor) close(descriptor);
        std::vector<int> files(16);
        for (int& file : files) file = open("own", O_RDWR | O_CREAT, 0600);
        while (!stop.stop_requested()) usleep(1000);
        const bool intact =
            std::ranges::all_of(files, [](int file) { return lseek(file, 0, SEEK_END) == 0; });
        std::printf("%s\n", intact ? "intact" : "written to or closed");
    });
}

inline volatile sig_atomic_t child_signals = 0;

/// The child does the remaining steps first, then the parent.
inline void fork_and_wait() {
    int status = 0;
    if (fork() != 0) wait(&status);
    if (status != 0) std::exit(3);
}

inline Steps system_steps(const std::string& value) {
    return {
        {"descriptors", [] { std::printf("descriptors %zu\n", open_descriptors()); }},
        {"reuse-descriptors", reuse_descriptors},
        {"close-descriptors-when",
         [=] { static const std::jthread closer = close_descriptors_when(value); }},
        {"watch-children", [] { std::signal(SIGCHLD, [](int) { child_signals = 1; }); }},
        {"children",
         [] {
             std::printf("signals %d, wait %d\n", child_signals,
                         waitpid(-1, nullptr, WNOHANG | __WALL));
         }},
        {"fork", fork_and_wait},
    };
}

#endif
