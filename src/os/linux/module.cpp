#include "os/module.hpp"

#include <dlfcn.h>
#include <glob.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <format>
#include <span>

#include "os/linux/posix.hpp"
#include "os/process.hpp"
#include "util/text.hpp"

namespace clcache::os {
namespace {

template <class T>
const T* at(uintptr_t address) {
    return reinterpret_cast<const T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

void for_each_module(const std::function<void(const dl_phdr_info&)>& visit) {
    using Visit = decltype(&visit);
    Visit pointer = &visit;
    dl_iterate_phdr(
        [](dl_phdr_info* info, size_t, void* data) {
            (**static_cast<Visit*>(data))(*info);
            return 0;
        },
        &pointer);
}

void read_notes(uintptr_t start, const ElfW(Phdr) & segment, Module& module) {
    const size_t mask = std::max<size_t>(segment.p_align, 4) - 1;
    const auto padded = [&](uintptr_t address) { return (address + mask) & ~mask; };
    for (uintptr_t next = start; next + sizeof(ElfW(Nhdr)) <= start + segment.p_memsz;) {
        const auto& note = *at<ElfW(Nhdr)>(next);
        const uintptr_t name = next + sizeof note;
        const uintptr_t content = padded(name + note.n_namesz);
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
            std::strcmp(at<char>(name), "GNU") == 0) {
            module.identity.assign(at<char>(content), note.n_descsz);
        }
        next = padded(content + note.n_descsz);
    }
}

void read_dynamic(uintptr_t base, const ElfW(Dyn) * table, Module& module) {
    uintptr_t strings = 0;
    for (const auto* item = table; item->d_tag != DT_NULL; ++item) {
        if (item->d_tag == DT_STRTAB) strings = item->d_un.d_ptr;
    }
    if (strings < base) strings += base;  // the table is not relocated where it is read-only
    for (const auto* item = table; item->d_tag != DT_NULL; ++item) {
        if (item->d_tag == DT_SONAME) module.name = at<char>(strings + item->d_un.d_val);
        if (item->d_tag == DT_RUNPATH) module.search_path = at<char>(strings + item->d_un.d_val);
        if (item->d_tag == DT_RPATH)
            module.inherited_search_path = at<char>(strings + item->d_un.d_val);
        if (item->d_tag == DT_NEEDED) {
            module.dependencies.emplace_back(at<char>(strings + item->d_un.d_val));
        }
    }
}

Module describe(const dl_phdr_info& info) {
    Module module;
    module.path = info.dlpi_name;
    module.name = module.path.substr(module.path.rfind('/') + 1);
    for (const auto& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
        const uintptr_t start = info.dlpi_addr + segment.p_vaddr;
        if (segment.p_type == PT_NOTE) read_notes(start, segment, module);
        if (segment.p_type == PT_DYNAMIC)
            read_dynamic(info.dlpi_addr, at<ElfW(Dyn)>(start), module);
        if (segment.p_type == PT_LOAD) {
            if (module.end == 0) {
                const auto page = static_cast<uintptr_t>(getpagesize());
                module.begin = start / page * page;
                module.first_end = (start + segment.p_filesz + page - 1) / page * page;
            }
            module.end = start + segment.p_memsz;
        }
    }
    return module;
}

/// The paths that ldconfig has recorded for a name, in the order that the dynamic linker tries.
std::vector<fs::path> cached_library_paths(std::string_view name) {
    struct Record {
        uint32_t flags, name_offset, path_offset, unused;
        uint64_t hardware_capabilities;
    };
    constexpr size_t count_offset = 20;
    constexpr size_t records_offset = 48;
    static const std::string& file =
        *new std::string(read_file("/etc/ld.so.cache", size_t{64} << 20).value_or(""));
    // Before glibc 2.32 a table in an older format comes first.
    const std::string_view table =
        std::string_view(file).substr(std::min(file.find("glibc-ld.so.cache1.1"), file.size()));
    if (table.size() < records_offset) return {};
    uint32_t count = 0;
    std::memcpy(&count, &table[count_offset], sizeof count);
    std::vector<fs::path> paths;
    for (size_t i = 0;
         i < std::min<size_t>(count, (table.size() - records_offset) / sizeof(Record)); ++i) {
        Record record{};
        std::memcpy(&record, &table[records_offset + i * sizeof record], sizeof record);
        if (std::max(record.name_offset, record.path_offset) < table.size() &&
            name == &table[record.name_offset])
            paths.emplace_back(&table[record.path_offset]);
    }
    return paths;
}

/// The dynamic linker passes over libraries for another word size or processor.
bool is_loadable(const fs::path& path) {
    std::error_code unreachable;
    if (!fs::is_regular_file(path, unreachable)) return false;
    std::string start(sizeof(ElfW(Ehdr)), '\0');
    const std::optional<File> file = File::open(path);
    if (!file || !file->read(0, start).starts_with(ELFMAG)) return false;
    ElfW(Ehdr) header{};
    std::memcpy(&header, start.data(), sizeof header);
    Dl_info self{};
    dladdr(reinterpret_cast<const void*>(&is_loadable), &self);
    const auto& own = *static_cast<const ElfW(Ehdr)*>(self.dli_fbase);
    return header.e_ident[EI_CLASS] == own.e_ident[EI_CLASS] && header.e_machine == own.e_machine;
}

std::vector<std::string> folders_in(const std::string& search_path, const Module& owner) {
    std::vector<std::string> folders = split(search_path, ":");
    for (std::string& folder : folders) {
        for (const std::string_view origin : {"$ORIGIN", "${ORIGIN}"}) {
            if (!folder.starts_with(origin)) continue;
            const fs::path file = owner.path.empty() ? link_target("/proc/self/exe") : owner.path;
            folder.replace(0, origin.size(), file.parent_path());
        }
    }
    return folders;
}

/// In the order of ld.so(8): DT_RPATH unless there is a DT_RUNPATH, LD_LIBRARY_PATH, DT_RUNPATH.
std::vector<std::string> search_folders(std::string_view name, const std::vector<Module>& askers) {
    std::vector<std::string> own;
    std::vector<std::string> folders;
    for (const Module& module : askers) {
        if (module.path.empty())
            folders.append_range(folders_in(module.inherited_search_path, module));
        if (std::ranges::contains(module.dependencies, name))
            own.append_range(folders_in(module.search_path, module));
    }
    if (!own.empty()) folders.clear();
    folders.append_range(split(variable("LD_LIBRARY_PATH"), ":;"));
    folders.append_range(own);
    return folders;
}

}  // namespace

fs::path find_library(std::string_view name, const std::vector<Module>& askers,
                      const std::function<bool(const fs::path&)>& pass_over) {
    const auto will_do = [&](const fs::path& path) {
        return is_loadable(path) && !(pass_over && pass_over(path));
    };
    for (const fs::path folder : search_folders(name, askers)) {
        if (will_do(folder / name)) return folder / name;
    }
    for (const fs::path& path : cached_library_paths(name)) {
        if (will_do(path)) return path;
    }
    // Last come the system's own folders, where the C library is.
    const fs::path beside_libc =
        module_path(reinterpret_cast<const void*>(&gnu_get_libc_version)).replace_filename(name);
    return will_do(beside_libc) ? beside_libc : fs::path();
}

std::vector<Module> modules() {
    std::vector<Module> found;
    for_each_module([&](const dl_phdr_info& info) { found.push_back(describe(info)); });
    return found;
}

void for_each_module_path(const std::function<void(std::string_view)>& visit) {
    for_each_module([&](const dl_phdr_info& info) { visit(info.dlpi_name); });
}

fs::path module_path(const void* address) {
    Dl_info info{};
    link_map* map = nullptr;
    if (dladdr1(address, &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) == 0) return {};
    return *map->l_name != '\0' ? fs::path(map->l_name) : fs::read_symlink("/proc/self/exe");
}

bool was_replaced(const Module& module) {
    // The kernel names each mapping by its range, and marks those whose file is gone.
    const auto name = std::format("/proc/self/map_files/{:x}-{:x}", module.begin, module.first_end);
    return link_target(name.c_str()).ends_with(" (deleted)");
}

bool defines(const Module& module, const char* symbol) {
    void* handle = dlopen(module.path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) return false;
    const bool found = module.holds(dlsym(handle, symbol));  // dlsym also looks in its dependencies
    dlclose(handle);
    return found;
}

void* load_symbol(const fs::path& library, const char* name) {
    void* handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (handle == nullptr) throw std::runtime_error(dlerror());
    void* symbol = dlsym(handle, name);
    if (symbol == nullptr)
        throw std::runtime_error(std::format("no {} in {}", name, library.native()));
    return symbol;
}

std::vector<fs::path> matching(const fs::path& folder, std::string_view pattern) {
    std::string escaped;
    for (const char c : folder.native()) {
        if (std::ranges::contains(std::string_view("*?[\\"), c)) escaped += '\\';
        escaped += c;
    }
    glob_t result{};
    glob((fs::path(escaped) / pattern).c_str(), 0, nullptr, &result);
    std::vector<fs::path> paths(result.gl_pathv, result.gl_pathv + result.gl_pathc);
    globfree(&result);
    return paths;
}

}  // namespace clcache::os
