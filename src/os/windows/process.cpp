#include "os/process.hpp"

#include <fcntl.h>
#include <io.h>

#include "os/internal.hpp"
#include "os/windows/win32.hpp"

namespace clcache::os {

Environment environment() {
    const std::unique_ptr<wchar_t, BOOL(WINAPI*)(wchar_t*)> block(GetEnvironmentStringsW(),
                                                                  FreeEnvironmentStringsW);
    Environment all;
    for (const wchar_t* item = block.get(); block && *item != L'\0'; item += wcslen(item) + 1) {
        if (*item != L'=') all.push_back(narrow(item));  // those are cmd.exe's working folders
    }
    return all;
}

/// The C runtime, which a driver may share, keeps a copy that SetEnvironmentVariable leaves as it
/// is. It has a narrow or a wide one, whichever the program has used.
Environment runtime_environment() {
    Environment all;
    for (char** item = _environ; item != nullptr && *item != nullptr; ++item) {
        std::wstring text(std::strlen(*item), L'\0');
        const int size = static_cast<int>(text.size());
        all.push_back(narrow(text.erase(
            static_cast<size_t>(MultiByteToWideChar(CP_ACP, 0, *item, size, text.data(), size)))));
    }
    for (wchar_t** item = all.empty() ? _wenviron : nullptr; item != nullptr && *item != nullptr;
         ++item)
        all.push_back(narrow(*item));
    return all.empty() ? environment() : all;
}

std::string variable(const char* name) {
    const std::wstring wide_name = wide(name);
    return narrow(text_from([&](wchar_t* buffer, DWORD size) {
        return GetEnvironmentVariableW(wide_name.c_str(), buffer, size);
    }));
}

void restore_cut_list(const char* /*name*/, std::string_view /*last_item*/) {}

void set_variable(const char* name, const std::string& value) {
    if (_wputenv_s(wide(name).c_str(), wide(value).c_str()) != 0)
        fail(wide(name), ERROR_INVALID_PARAMETER);
}

Environment registry_values(std::string_view key) {
    HKEY opened = nullptr;
    if (RegOpenKeyExW(HKEY_LOCAL_MACHINE, wide(key).c_str(), 0, KEY_QUERY_VALUE, &opened) !=
        ERROR_SUCCESS)
        return {};  // then no driver or loader in this process can read it either
    const std::unique_ptr<HKEY__, LSTATUS(WINAPI*)(HKEY)> closer(opened, RegCloseKey);
    DWORD count = 0;
    DWORD longest_name = 0;
    DWORD longest_value = 0;
    RegQueryInfoKeyW(opened, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, &count,
                     &longest_name, &longest_value, nullptr, nullptr);
    std::wstring name(longest_name + 1, L'\0');
    std::string value(longest_value, '\0');
    Environment values;
    for (DWORD i = 0; i < count; ++i) {
        DWORD name_size = longest_name + 1;
        DWORD value_size = longest_value;
        const LSTATUS error = RegEnumValueW(opened, i, name.data(), &name_size, nullptr, nullptr,
                                            reinterpret_cast<BYTE*>(value.data()), &value_size);
        if (error != ERROR_SUCCESS) fail(wide(key), static_cast<DWORD>(error));
        values.push_back(narrow(name.substr(0, name_size)) + '=' + value.substr(0, value_size));
    }
    std::ranges::sort(values);
    return values;
}

int process_id() {
    return static_cast<int>(GetCurrentProcessId());
}

bool is_running(int process) {
    const OwnedHandle handle(OpenProcess(SYNCHRONIZE, FALSE, static_cast<DWORD>(process)));
    return handle && WaitForSingleObject(handle.get(), 0) == WAIT_TIMEOUT;
}

std::string host_name() {
    std::array<wchar_t, 256> name{};
    DWORD size = name.size();
    GetComputerNameExW(ComputerNamePhysicalDnsHostname, name.data(), &size);
    return narrow(name.data());
}

/// A lock that was taken before the last restart is free, so the host's name is enough.
std::string kernel_instance() {
    return "windows@" + host_name() + '\n';
}

std::string application_name() {
    const std::vector<std::string> words = split_command_line(narrow(GetCommandLineW()));
    return words.empty() ? "" : application_name(words);
}

bool is_exiting() {
    static auto* const ask = native_function<BOOLEAN WINAPI()>("RtlDllShutdownInProgress");
    return ask() != 0;
}

bool holds_loader_lock() {
    // The lock's place in the process environment block is the same in every version of Windows.
    constexpr size_t lock_slot = (sizeof(void*) == 8 ? 0x110 : 0xa0) / sizeof(void*);
    static auto* const block = native_function<CRITICAL_SECTION* * WINAPI()>("RtlGetCurrentPeb")();
    return is_exiting() || to_native(block[lock_slot]->OwningThread) ==
                               static_cast<NativeHandle>(GetCurrentThreadId());
}

bool adopts_orphans() {
    return false;
}

bool is_in_container_or_batch_job() {
    return false;  // it would have the application wait at its exit, where no DLL can
}

std::vector<std::string> start_program(int /*count*/, char** /*words*/) {
    for (std::FILE* stream : {stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
    std::vector<std::string> words = split_command_line(narrow(GetCommandLineW()));
    if (!words.empty()) words.erase(words.begin());
    return words;
}

std::optional<size_t> terminal_width(std::FILE* stream) {
    HANDLE console = to_handle(_get_osfhandle(_fileno(stream)));
    CONSOLE_SCREEN_BUFFER_INFO info{};
    DWORD mode = 0;
    if (GetConsoleScreenBufferInfo(console, &info) == 0 || GetConsoleMode(console, &mode) == 0 ||
        SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) == 0)
        return std::nullopt;
    return static_cast<size_t>(info.srWindow.Right - info.srWindow.Left + 1);
}

void survive_broken_pipes() {}

void use_idle_time_only() {
    SetPriorityClass(GetCurrentProcess(), IDLE_PRIORITY_CLASS);
}

void before_static_destructors(void (* /*finish*/)()) {}

void after_exit_handlers(void (* /*hook*/)()) {}

}  // namespace clcache::os
