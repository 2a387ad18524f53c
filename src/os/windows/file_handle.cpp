#include "os/windows/file_handle.hpp"

#include <algorithm>
#include <map>

#include "os/threads.hpp"
#include "util/archive.hpp"
#include "util/digest.hpp"
#include "util/text.hpp"

namespace clcache::os {
namespace {

template <class Info>
Info query(HANDLE file, FILE_INFO_BY_HANDLE_CLASS kind) {
    Info info{};
    if (GetFileInformationByHandleEx(file, kind, &info, sizeof info) == 0)
        fail(L"asking about a file");
    return info;
}

WallClock::time_point to_time(LARGE_INTEGER ticks) {
    constexpr int64_t from_1601_to_1970 = 116'444'736'000'000'000;
    using Ticks = std::chrono::duration<int64_t, std::ratio<1, 10'000'000>>;
    return WallClock::time_point(Ticks(std::max<int64_t>(ticks.QuadPart - from_1601_to_1970, 0)));
}

/// The kernel's name for an open file, such as \Device\HarddiskVolume3\folder\file.
std::wstring kernel_name(HANDLE file) {
    constexpr int object_name_information = 1;
    static auto* const ask =
        native_function<LONG WINAPI(HANDLE, int, void*, ULONG, ULONG*)>("NtQueryObject");
    struct {
        USHORT size, capacity;
        wchar_t* text;
        std::array<wchar_t, 1024> room;
    } name;
    if (ask(file, object_name_information, &name, sizeof name, nullptr) >= 0 && name.size > 0)
        return {name.text, name.size / sizeof(wchar_t)};
    std::wstring longer = final_path(file, VOLUME_NAME_NT);
    if (longer.empty()) fail(L"identifying a file");
    return longer;
}

/// Only on a local NTFS is a file's number sure to be its own. A server may also call itself NTFS.
bool has_unique_numbers(const std::wstring& volume, HANDLE file) {
    static auto* const known = new std::map<std::wstring, bool>;  // it is used at exit
    static auto* const mutex = new Mutex;
    if (const auto lock = mutex->hold(); known->contains(volume)) return known->at(volume);

    constexpr int file_fs_device_information = 4;
    constexpr ULONG remote_device = 0x10;
    std::array<void*, 2> status{};
    std::array<ULONG, 2> device{0, remote_device};  // its type and its characteristics
    native_function<NativeQuery>("NtQueryVolumeInformationFile")(
        file, status.data(), device.data(), sizeof device, file_fs_device_information);
    std::array<wchar_t, MAX_PATH + 1> system{};
    GetVolumeInformationByHandleW(file, nullptr, 0, nullptr, nullptr, nullptr, system.data(),
                                  MAX_PATH);
    const auto lock = mutex->hold();
    return (*known)[volume] =
               (device[1] & remote_device) == 0 && std::wstring_view(system.data()) == L"NTFS";
}

}  // namespace

bool is_absent(DWORD error) {
    constexpr std::array<DWORD, 8> errors = {
        ERROR_FILE_NOT_FOUND, ERROR_PATH_NOT_FOUND, ERROR_INVALID_NAME, ERROR_BAD_PATHNAME,
        ERROR_INVALID_DRIVE,  ERROR_NOT_READY,      ERROR_DIRECTORY,    ERROR_FILENAME_EXCED_RANGE};
    return std::ranges::contains(errors, error);
}

std::wstring full_path(const wchar_t* path) {
    return text_from(
        [&](wchar_t* buffer, DWORD size) { return GetFullPathNameW(path, size, buffer, nullptr); });
}

OwnedHandle open_handle(const PathView& path, DWORD access) {
    return owned(CreateFileW(path.text, access, share_all, nullptr, OPEN_EXISTING,
                             FILE_FLAG_BACKUP_SEMANTICS, nullptr));
}

std::wstring final_path(HANDLE file, DWORD form) {
    return text_from([&](wchar_t* buffer, DWORD size) {
        return GetFinalPathNameByHandleW(file, buffer, size, form);
    });
}

/// Where its number may not be its own, the file's path stands in.
FileId id_of(HANDLE file) {
    constexpr int file_internal_information = 6;
    static auto* const ask = native_function<NativeQuery>("NtQueryInformationFile");
    const std::wstring name = kernel_name(file);
    const std::wstring volume = name.substr(0, name.find(L'\\', name.find(L'\\', 1) + 1));
    std::array<void*, 2> status{};
    uint64_t number = 0;
    if (has_unique_numbers(volume, file) &&
        ask(file, status.data(), &number, sizeof number, file_internal_information) >= 0)
        return {std::hash<std::wstring>()(volume), number};
    return decode<FileId>(encode(checksum(lower(narrow(name)))));
}

FileInfo status_of(HANDLE file) {
    if (GetFileType(file) != FILE_TYPE_DISK) return {};  // a device, such as NUL, or a pipe
    const auto basic = query<FILE_BASIC_INFO>(file, FileBasicInfo);
    const auto standard = query<FILE_STANDARD_INFO>(file, FileStandardInfo);
    const auto size = static_cast<uint64_t>(standard.EndOfFile.QuadPart);
    return {.id = id_of(file),
            .size = size,
            .disk_size = std::max(size, static_cast<uint64_t>(standard.AllocationSize.QuadPart)),
            .modified = to_time(basic.LastWriteTime),
            .changed = to_time(basic.ChangeTime),
            .regular = standard.Directory == 0,
            .folder = standard.Directory != 0};
}

std::optional<WallClock::time_point> creation_time(const fs::path& path) {
    const OwnedHandle file = open_handle(path, FILE_READ_ATTRIBUTES);
    if (!file) return std::nullopt;
    return to_time(query<FILE_BASIC_INFO>(file.get(), FileBasicInfo).CreationTime);
}

}  // namespace clcache::os
