// Under Wine every process counts as elevated, so the Khronos loader ignores OPENCL_LAYERS. This
// DLL is registered as a driver. Once the loader has loaded it, that sees the integrity level of a
// program that a user has started from the desktop, unless $ELEVATED is set.
#include <windows.h>

#include <cstdlib>
#include <cstring>

namespace {

BOOL WINAPI token_information(HANDLE token, TOKEN_INFORMATION_CLASS kind, void* answer, DWORD size,
                              DWORD* needed) {
    const BOOL done = GetTokenInformation(token, kind, answer, size, needed);
    if (done != 0 && kind == TokenIntegrityLevel)
        *GetSidSubAuthority(static_cast<TOKEN_MANDATORY_LABEL*>(answer)->Label.Sid, 0) =
            SECURITY_MANDATORY_MEDIUM_RID;
    return done;
}

/// Replaces the function in the loader's table of imports.
bool lower_integrity_level() {
    auto* image = reinterpret_cast<char*>(GetModuleHandleA("OpenCL.dll"));
    const auto& headers = *reinterpret_cast<IMAGE_NT_HEADERS*>(
        image + reinterpret_cast<IMAGE_DOS_HEADER*>(image)->e_lfanew);
    const IMAGE_DATA_DIRECTORY& table =
        headers.OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IAT];
    auto* slots = reinterpret_cast<FARPROC*>(image + table.VirtualAddress);
    FARPROC real = GetProcAddress(GetModuleHandleA("advapi32.dll"), "GetTokenInformation");
    DWORD protection = 0;
    VirtualProtect(slots, table.Size, PAGE_READWRITE, &protection);
    for (size_t i = 0; i < table.Size / sizeof real; ++i) {
        if (slots[i] == real)
            slots[i] = reinterpret_cast<FARPROC>(reinterpret_cast<void*>(token_information));
    }
    // The loader is about to unload this DLL, because it is no driver.
    HMODULE self = nullptr;
    return GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_PIN, "libordinary_user.dll", &self) != 0;
}

[[maybe_unused]] const bool is_lowered =
    std::getenv("ELEVATED") == nullptr && lower_integrity_level();

}  // namespace
