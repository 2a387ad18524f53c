// A channel is a named pipe that only this user can open, and that nobody else has time to.
#include "os/channel.hpp"

#include "os/windows/win32.hpp"

namespace clcache::os {
namespace {

constexpr DWORD pipe_capacity = 256 << 10;

bool is_signalled(const HeldHandle& event, DWORD millis) {
    return WaitForSingleObject(to_handle(event.native()), millis) != WAIT_TIMEOUT;
}

/// Starts a read or a write, and returns the number of bytes that it moved in time.
DWORD transfer(HANDLE pipe, const HeldHandle& hung_up, Channel::Timeout timeout, auto start) {
    const OwnedHandle done(CreateEventW(nullptr, TRUE, FALSE, nullptr));
    OVERLAPPED request{};
    request.hEvent = done.get();
    if (!done || is_signalled(hung_up, 0)) return 0;
    if (start(&request) == 0) {
        if (GetLastError() != ERROR_IO_PENDING) return 0;
        const std::array events = {done.get(), to_handle(hung_up.native())};
        const DWORD millis = timeout ? static_cast<DWORD>(*timeout / 1ms) : INFINITE;
        if (WaitForMultipleObjects(2, events.data(), FALSE, millis) != WAIT_OBJECT_0)
            CancelIoEx(pipe, &request);
    }
    DWORD moved = 0;
    return GetOverlappedResult(pipe, &request, &moved, TRUE) != 0 ? moved : 0;
}

DWORD piece_of(size_t size) {
    return static_cast<DWORD>(std::min<size_t>(size, pipe_capacity / 2));
}

/// PeekNamedPipe would hide the other side's end behind data that has not been read.
bool is_connected(HANDLE pipe) {
    constexpr int file_pipe_local_information = 24;
    constexpr size_t state_field = 8;
    constexpr ULONG connected = 3;
    static auto* const ask = native_function<NativeQuery>("NtQueryInformationFile");
    std::array<void*, 2> status{};
    std::array<ULONG, 10> fields{};
    return ask(pipe, status.data(), fields.data(), sizeof fields, file_pipe_local_information) >=
               0 &&
           fields[state_field] == connected;
}

}  // namespace

Channel::Channel(NativeHandle end)
    : end_(end), hung_up_(to_native(CreateEventW(nullptr, TRUE, FALSE, nullptr))) {}

std::pair<Channel, Channel> Channel::pair() {
    const std::wstring name = LR"(\\.\pipe\clcache-)" + wide(unique_name());
    OwnedHandle server = owned(CreateNamedPipeW(
        name.c_str(), PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
        PIPE_REJECT_REMOTE_CLIENTS, 1, pipe_capacity, pipe_capacity, 0,
        attributes_for(Permissions::user_only())));
    if (!server) fail(name);
    OwnedHandle client = owned(CreateFileW(name.c_str(), GENERIC_READ | GENERIC_WRITE, 0, nullptr,
                                           OPEN_EXISTING, FILE_FLAG_OVERLAPPED, nullptr));
    if (!client) fail(name);
    return {Channel(to_native(server.release())), Channel(to_native(client.release()))};
}

Channel Channel::inherited() {
    HANDLE end = GetStdHandle(STD_INPUT_HANDLE);
    if (GetFileType(end) != FILE_TYPE_PIPE) fail(L"the channel", ERROR_BAD_PIPE);
    SetHandleInformation(end, HANDLE_FLAG_INHERIT, 0);
    return Channel(to_native(end));
}

bool Channel::is_open() const {
    return !is_signalled(hung_up_, 0) && is_connected(to_handle(native()));
}

void Channel::wait_for_hangup() const {
    while (is_open()) is_signalled(hung_up_, 50);  // only a read could wait for the other side
}

void Channel::hang_up() const {
    SetEvent(to_handle(hung_up_.native()));
    DisconnectNamedPipe(to_handle(native()));
}

bool Channel::write(std::string_view bytes, Timeout timeout) const {
    HANDLE pipe = to_handle(native());
    while (!bytes.empty()) {
        const DWORD sent = transfer(pipe, hung_up_, timeout, [&](OVERLAPPED* request) {
            return WriteFile(pipe, bytes.data(), piece_of(bytes.size()), nullptr, request);
        });
        if (sent == 0) return false;
        bytes.remove_prefix(sent);
    }
    return true;
}

std::optional<std::string> Channel::read(size_t size, Timeout timeout) const {
    HANDLE pipe = to_handle(native());
    std::string bytes(size, '\0');
    for (size_t done = 0; done < size;) {
        const DWORD got = transfer(pipe, hung_up_, timeout, [&](OVERLAPPED* request) {
            return ReadFile(pipe, &bytes[done], piece_of(size - done), nullptr, request);
        });
        if (got == 0) return std::nullopt;
        done += got;
    }
    return bytes;
}

}  // namespace clcache::os
