// What the files for Windows share. No header includes it.
#pragma once

#include <windows.h>

#include <array>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

#include "os/process.hpp"

namespace clcache::os {

/// Between UTF-8 and UTF-16. `wide` throws std::system_error for text that is not UTF-8.
std::wstring wide(std::string_view text);
std::string narrow(std::wstring_view text);

[[noreturn]] inline void fail(std::wstring_view subject, DWORD error = GetLastError()) {
    throw std::system_error(static_cast<int>(error), std::system_category(), narrow(subject));
}

/// For a call that fills a buffer and returns the length, or at least the buffer's size if that is
/// too small. Empty on failure.
std::wstring text_from(auto call) {
    for (std::wstring text(MAX_PATH, L'\0');; text.resize(text.size() * 4)) {
        const DWORD size = call(text.data(), static_cast<DWORD>(text.size()));
        if (size < text.size()) return text.erase(size);
    }
}

inline HANDLE to_handle(NativeHandle native) {
    return reinterpret_cast<HANDLE>(native);  // NOLINT(performance-no-int-to-ptr)
}
inline NativeHandle to_native(HANDLE handle) {
    return reinterpret_cast<NativeHandle>(handle);
}

template <auto release>
struct Releaser {
    void operator()(auto* object) const { release(object); }
};
inline void close_handle(HANDLE handle) {
    CloseHandle(handle);
}
inline void free_local(void* memory) {
    LocalFree(memory);
}
using OwnedHandle = std::unique_ptr<void, Releaser<close_handle>>;
using LocalMemory = std::unique_ptr<void, Releaser<free_local>>;

/// Null for either of the two values by which Windows reports a failure.
inline OwnedHandle owned(HANDLE handle) {
    return OwnedHandle(to_native(handle) == -1 ? nullptr : handle);
}

/// A function of ntdll.dll, for which not every toolchain has a declaration.
template <class Function>
Function* native_function(const char* name) {
    return reinterpret_cast<Function*>(
        reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(L"ntdll.dll"), name)));
}

/// Its NtQuery functions take a file, a status block, a buffer with its size, and a class.
using NativeQuery = LONG WINAPI(HANDLE, void*, void*, ULONG, int);

/// Whether Windows has ended all other threads of this process, wherever they were, and is now
/// unloading its DLLs.
bool is_exiting();

/// Visits the files that match a pattern, of which only the last part may have wildcards.
void find_files(const fs::path& pattern, const std::function<void(const WIN32_FIND_DATAW&)>& visit);

/// What gives a new file, folder or pipe these permissions. Null if it is to inherit them.
SECURITY_ATTRIBUTES* attributes_for(Permissions permissions);
Security security_of_handle(HANDLE handle);
/// Whether this process runs above the integrity level of an ordinary user's.
bool is_elevated();

/// A command line that the C runtime splits into these words, and the reverse.
std::wstring command_line(const std::vector<std::string>& words);
std::vector<std::string> split_command_line(std::string_view line);
/// For CreateProcessW. Of several variables with one name, the first counts.
std::wstring environment_block(const Environment& environment);

}  // namespace clcache::os
