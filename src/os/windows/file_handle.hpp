// Opening a file, and what its handle tells about it.
#pragma once

#include "os/windows/win32.hpp"

namespace clcache::os {

constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// Whether this error means that there is no such file.
bool is_absent(DWORD error);
std::wstring full_path(const wchar_t* path);
/// Opens a file or folder that exists. Null on failure.
OwnedHandle open_handle(const PathView& path, DWORD access);

/// `form` is VOLUME_NAME_DOS or VOLUME_NAME_NT.
std::wstring final_path(HANDLE file, DWORD form);
FileId id_of(HANDLE file);
FileInfo status_of(HANDLE file);

}  // namespace clcache::os
