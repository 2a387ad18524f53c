#include "os/module.hpp"

#include "os/windows/win32.hpp"
// This needs windows.h first.
#include <psapi.h>

#include "util/text.hpp"

namespace clcache::os {
namespace {

HMODULE module_at(const void* address, DWORD flags) {
    HMODULE module = nullptr;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags,
                       static_cast<const wchar_t*>(address), &module);
    return module;
}

// Our DLLs are never unloaded: drivers hold our callbacks, and applications our handles.
[[maybe_unused]] auto* const pinned =
    module_at(reinterpret_cast<const void*>(&module_at), GET_MODULE_HANDLE_EX_FLAG_PIN);

std::wstring file_of(HMODULE module) {
    return text_from(
        [&](wchar_t* buffer, DWORD size) { return GetModuleFileNameW(module, buffer, size); });
}

const IMAGE_NT_HEADERS& headers_of(const char* image) {
    return *reinterpret_cast<const IMAGE_NT_HEADERS*>(
        image + reinterpret_cast<const IMAGE_DOS_HEADER*>(image)->e_lfanew);
}

/// No other thread can unload a module while it is visited.
void for_each_module(const std::function<void(HMODULE)>& visit) {
    std::vector<HMODULE> all;
    DWORD needed = 256 * sizeof(void*);
    do {
        all.resize(needed / sizeof(void*));
        // It fails while another thread changes the list.
        for (int attempt = 1;
             EnumProcessModules(GetCurrentProcess(), all.data(), needed, &needed) == 0; ++attempt) {
            if (attempt == 50) fail(L"listing the loaded DLLs");
            needed = static_cast<DWORD>(all.size() * sizeof(void*));
            sleep_for(1ms);
        }
    } while (needed > all.size() * sizeof(void*));
    all.resize(needed / sizeof(void*));
    for (HMODULE listed : all) {
        const std::unique_ptr<HINSTANCE__, BOOL(WINAPI*)(HMODULE)> held(module_at(listed, 0),
                                                                        FreeLibrary);
        if (held) visit(held.get());
    }
}

/// A DLL's time stamp need not differ between builds, so it has no identity but its content.
Module describe(HMODULE handle) {
    const auto* image = reinterpret_cast<const char*>(handle);
    const IMAGE_OPTIONAL_HEADER& header = headers_of(image).OptionalHeader;
    Module module{.path = narrow(file_of(handle))};
    module.name = lower(module.path.substr(module.path.find_last_of(path_separators) + 1));
    module.begin = reinterpret_cast<uintptr_t>(image);
    module.end = module.begin + header.SizeOfImage;
    const DWORD imports = header.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
    if (imports == 0 || imports >= header.SizeOfImage ||
        header.Magic != IMAGE_NT_OPTIONAL_HDR_MAGIC)
        return module;
    for (const auto* item = reinterpret_cast<const IMAGE_IMPORT_DESCRIPTOR*>(image + imports);
         item->Name != 0 && item->Name < header.SizeOfImage && item->FirstThunk != 0; ++item)
        module.dependencies.push_back(lower(image + item->Name));
    return module;
}

}  // namespace

std::vector<Module> modules() {
    std::vector<Module> found;
    for_each_module([&](HMODULE module) { found.push_back(describe(module)); });
    return found;
}

void for_each_module_path(const std::function<void(std::string_view)>& visit) {
    for_each_module([&](HMODULE module) { visit(narrow(file_of(module))); });
}

fs::path module_path(const void* address) {
    HMODULE module = module_at(address, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT);
    return module != nullptr ? file_of(module) : L"";
}

/// A DLL that is loaded cannot be written, but an installer can rename it and put another there.
bool was_replaced(const Module& module) {
    const auto* image =
        static_cast<const char*>(to_handle(static_cast<NativeHandle>(module.begin)));
    const IMAGE_NT_HEADERS& loaded = headers_of(image);
    std::string bytes(sizeof loaded, '\0');
    if (const std::optional<File> file = File::open(module.path))
        file->read(static_cast<uint64_t>(reinterpret_cast<const char*>(&loaded) - image), bytes);
    IMAGE_NT_HEADERS stored{};
    std::memcpy(&stored, bytes.data(), sizeof stored);
    const auto marks = [](const IMAGE_NT_HEADERS& headers) {
        return std::array{headers.FileHeader.TimeDateStamp, headers.OptionalHeader.CheckSum,
                          headers.OptionalHeader.SizeOfImage};
    };
    return marks(stored) != marks(loaded);
}

/// Unlike LoadLibrary, this passes over the working folder, where anyone may have left a DLL.
fs::path find_library(std::string_view name, const std::vector<Module>& askers,
                      const std::function<bool(const fs::path&)>& pass_over) {
    std::vector<std::string> folders;
    folders.reserve(askers.size());
    for (const Module& asker : askers) folders.emplace_back(folder_of(asker.path));
    folders.emplace_back(folder_of(narrow(file_of(nullptr))));
    folders.push_back(narrow(text_from(GetSystemDirectoryW)));
    folders.append_range(split(variable("PATH"), list_separator));
    for (const std::string& folder : folders) {
        fs::path path = fs::path(folder) / name;
        if (is_absolute(folder) &&
            GetFileAttributesW(PathView(path).text) != INVALID_FILE_ATTRIBUTES &&
            !(pass_over && pass_over(path)))
            return path;
    }
    return {};
}

void* load_symbol(const fs::path& library, const char* name) {
    HMODULE module = GetModuleHandleW(library.c_str());
    if (module == nullptr) {
        const fs::path file = library.has_parent_path() ? library : find_library(library.string());
        if (file.empty()) fail(library.native(), ERROR_MOD_NOT_FOUND);
        module = LoadLibraryExW(PathView(file).text, nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
    }
    if (module == nullptr) fail(library.native());
    void* symbol = reinterpret_cast<void*>(GetProcAddress(module, name));
    if (symbol == nullptr) throw std::runtime_error("no " + (name + (" in " + library.string())));
    return symbol;
}

std::vector<fs::path> matching(const fs::path& folder, std::string_view pattern) {
    std::vector<fs::path> paths = {folder};
    for_each_piece(pattern, "/", [&](std::string_view part) {
        for (const fs::path& parent : std::exchange(paths, {})) {
            find_files(parent / part, [&](const WIN32_FIND_DATAW& item) {
                paths.push_back(parent / item.cFileName);
            });
        }
    });
    return paths;
}

}  // namespace clcache::os
