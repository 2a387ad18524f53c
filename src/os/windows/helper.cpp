#include "os/helper.hpp"

#include <format>

#include "os/internal.hpp"
#include "os/windows/win32.hpp"
#include "util/text.hpp"

namespace clcache::os {
namespace {

/// Null if there is no such handle.
OwnedHandle inheritable_copy(HANDLE handle) {
    HANDLE copy = nullptr;
    if (to_native(handle) != -1)
        DuplicateHandle(GetCurrentProcess(), handle, GetCurrentProcess(), &copy, 0, TRUE,
                        DUPLICATE_SAME_ACCESS);
    return OwnedHandle(copy);
}

/// A process keeps its working folder from being removed, and this one never is.
std::wstring neutral_folder() {
    return text_from(GetSystemDirectoryW);
}

/// Has a new process inherit these two handles as its streams, and none of the application's.
class Streams : NonCopyable {
public:
    Streams(HANDLE input, HANDLE output) : handles_{input, output} {
        SIZE_T size = 0;
        InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
        memory_.resize(size);
        start.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(memory_.data());
        if (InitializeProcThreadAttributeList(start.lpAttributeList, 1, 0, &size) == 0 ||
            UpdateProcThreadAttribute(start.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                      handles_.data(), sizeof handles_, nullptr, nullptr) == 0)
            fail(L"the streams of a new process");
        start.StartupInfo.cb = sizeof start;
        start.StartupInfo.dwFlags = STARTF_USESTDHANDLES | STARTF_FORCEOFFFEEDBACK;
        start.StartupInfo.hStdInput = input;
        start.StartupInfo.hStdOutput = start.StartupInfo.hStdError = output;
    }
    ~Streams() { DeleteProcThreadAttributeList(start.lpAttributeList); }

    STARTUPINFOEXW start{};

private:
    std::array<HANDLE, 2> handles_;
    std::vector<char> memory_;
};

}  // namespace

NativeHandle spawn(const std::vector<std::string>& command, const Environment& environment,
                   Launch launch, const Channel* channel) {
    const OwnedHandle nowhere =
        owned(CreateFileW(L"NUL", GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE,
                          nullptr, OPEN_EXISTING, 0, nullptr));
    const OwnedHandle input =
        inheritable_copy(channel != nullptr ? to_handle(channel->native()) : nowhere.get());
    OwnedHandle output =
        launch == Launch::child ? inheritable_copy(GetStdHandle(STD_ERROR_HANDLE)) : nullptr;
    if (!output) output = inheritable_copy(nowhere.get());
    Streams streams(input.get(), output.get());

    // A hidden console, unlike none, also keeps the windows of a compiler's own processes away.
    DWORD flags =
        EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT | CREATE_NEW_PROCESS_GROUP;
    if (launch == Launch::detached || GetConsoleCP() == 0) flags |= CREATE_NO_WINDOW;
    const std::wstring program = wide(command[0]);
    const std::wstring folder = neutral_folder();
    std::wstring line = command_line(command);
    std::wstring variables = environment_block(environment);
    PROCESS_INFORMATION child{};
    const auto create = [&](DWORD more_flags) {
        return CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE,
                              flags | more_flags, variables.data(),
                              launch == Launch::detached ? folder.c_str() : nullptr,
                              &streams.start.StartupInfo, &child) != 0;
    };
    // The application's job may end all of its processes, and may forbid that any leaves it.
    if (!(launch == Launch::detached && create(CREATE_BREAKAWAY_FROM_JOB)) && !create(0))
        fail(program);
    CloseHandle(child.hThread);
    OwnedHandle process(child.hProcess);
    return launch == Launch::detached ? 0 : to_native(process.release());
}

fs::path temporary_folder_for(const Environment& /*environment*/) {
    return text_from([](wchar_t* buffer, DWORD size) { return GetTempPathW(size, buffer); });
}

std::string end_child(NativeHandle child) {
    const OwnedHandle process(to_handle(child));
    TerminateProcess(process.get(), 1);  // one that is ending already keeps its own status
    WaitForSingleObject(process.get(), INFINITE);
    DWORD status = 0;
    GetExitCodeProcess(process.get(), &status);
    return status >= 0xc0000000 ? std::format("crashed (exception {:#x})", status)
                                : std::format("ended with status {}", status);
}

void serve_parent(const std::function<std::string(std::string_view)>& answer) {
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);  // a crash shows no dialog
    const Channel parent = Channel::inherited();
    const auto end = [scratch = variable(scratch_variable)] {
        SetCurrentDirectoryW(neutral_folder().c_str());
        remove_scratch(scratch);
        TerminateProcess(GetCurrentProcess(), 0);  // the driver need not tidy up
    };
    std::thread([&] {
        parent.wait_for_hangup();
        end();
    }).detach();
    while (const std::optional<std::string> request = parent.receive())
        parent.send(answer(*request));
    end();
    std::abort();
}

}  // namespace clcache::os
