/* Loaded through LD_AUDIT by `clcache run`. When the program is about to load an OpenCL loader
 * that ignores layers, as NVIDIA's does, this puts shim.c in front of it. The audit interface sees
 * every way of loading one: linking, dlopen by name or by path, RPATH and LD_PRELOAD. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/linux/attach.h"

#define EXPORTED __attribute__((visibility("default")))

static char shim_path[PATH_MAX];
static char loader_path[PATH_MAX];
static char** program_arguments;
static const ElfW(Ehdr) * own_header;
static bool started;
static size_t static_tls;

__attribute__((constructor)) static void remember_arguments(int count, char** arguments) {
    (void)count;
    program_arguments = arguments;
}

struct Mapped {
    const char* bytes;
    size_t size;
};

/* Its size is 0 unless it is a library of our own kind. */
static struct Mapped map_library(const char* path) {
    struct Mapped file = {NULL, 0};
    struct stat status;
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) return file;
    if (fstat(fd, &status) == 0 && (size_t)status.st_size > sizeof(ElfW(Ehdr))) {
        const char* bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
        const bool ours = bytes != MAP_FAILED && memcmp(bytes, ELFMAG, SELFMAG) == 0 &&
                          (unsigned char)bytes[EI_CLASS] == own_header->e_ident[EI_CLASS] &&
                          ((const ElfW(Ehdr)*)bytes)->e_machine == own_header->e_machine;
        if (ours) file = (struct Mapped){bytes, (size_t)status.st_size};
        if (!ours && bytes != MAP_FAILED) munmap((void*)bytes, (size_t)status.st_size);
    }
    close(fd);
    return file;
}

static void unmap(struct Mapped file) {
    if (file.size > 0) munmap((void*)file.bytes, file.size);
}

static bool mentions(struct Mapped file, const char* text) {
    return file.size > 0 && memmem(file.bytes, file.size, text, strlen(text)) != NULL;
}

static bool ignores_layers(const char* path) {
    const struct Mapped file = map_library(path);
    const bool loader =
        mentions(file, "clIcdGetPlatformIDsKHR") && mentions(file, "OpenCL/vendors");
    const bool result = loader && !mentions(file, "OPENCL_LAYERS");
    unmap(file);
    return result;
}

EXPORTED unsigned la_version(unsigned version) {
    Dl_info self;
    if (dladdr(shim_path, &self) == 0) return 0;
    own_header = self.dli_fbase;
    const char* slash = strrchr(self.dli_fname, '/');
    if (slash == NULL) return 0;
    snprintf(shim_path, sizeof shim_path, "%.*s/" CLCACHE_SHIM_FILE, (int)(slash - self.dli_fname),
             self.dli_fname);
    /* Version 2 came with the fixes that make auditing safe. Returning 0 declines to audit. */
    return version >= 2 ? 2 : 0;
}

EXPORTED char* la_objsearch(const char* name, uintptr_t* cookie, unsigned flag) {
    (void)cookie;
    (void)flag;
    if (strcmp(name, CLCACHE_REAL_LOADER) == 0 && loader_path[0] != '\0') return loader_path;
    const char* slash = strrchr(name, '/');
    if (slash == NULL || strncmp(slash + 1, "libOpenCL", strlen("libOpenCL")) != 0 ||
        strstr(name, CLCACHE_PAST_AUDITOR) != NULL || !ignores_layers(name)) {
        return (char*)name;
    }
    /* The shim gets listed under this path, so the loader needs another spelling of it. */
    if (loader_path[0] == '\0') {
        snprintf(loader_path, sizeof loader_path, "%.*s" CLCACHE_PAST_AUDITOR "%s",
                 (int)(slash - name), name, slash + 1);
    }
    return shim_path;
}

/* How much thread-local storage a library needs at a fixed offset. */
static size_t static_tls_of(const struct link_map* map) {
    bool fixed = false;
    for (const ElfW(Dyn)* item = map->l_ld; item != NULL && item->d_tag != DT_NULL; ++item) {
        fixed |= item->d_tag == DT_FLAGS && (item->d_un.d_val & DF_STATIC_TLS) != 0;
    }
    if (!fixed) return 0;
    const struct Mapped file = map_library(map->l_name);
    size_t size = 0;
    if (file.size > 0) {
        const ElfW(Ehdr)* header = (const void*)file.bytes;
        const ElfW(Phdr)* segments = (const void*)(file.bytes + header->e_phoff);
        for (unsigned i = 0; i < header->e_phnum; ++i) {
            if (segments[i].p_type == PT_TLS) size = segments[i].p_memsz + segments[i].p_align;
        }
    }
    unmap(file);
    return size;
}

/* With an auditor, glibc sizes fixed thread-local storage before it knows the program's libraries.
 * One that needs much of it, such as ThreadSanitizer's, would fail to load. None of the program has
 * run yet, so start it again without us: only loaders that ignore layers then go uncached. */
static void start_again_unaudited(void) {
    const size_t folder = strlen(shim_path) - strlen(CLCACHE_SHIM_FILE);
    char* list = getenv("LD_AUDIT");
    char program[PATH_MAX] = "";
    if (list == NULL || strncmp(list, shim_path, folder) != 0 || program_arguments == NULL ||
        readlink("/proc/self/exe", program, sizeof program - 1) < 0) {
        return;
    }
    const char* others = strchrnul(list, ':');
    memmove(list, others, strlen(others) + 1);
    execv(program, program_arguments);
}

EXPORTED unsigned la_objopen(struct link_map* map, Lmid_t space, uintptr_t* cookie) {
    (void)cookie;
    if (started || space != LM_ID_BASE) return 0;
    static_tls += static_tls_of(map);
    if (static_tls > CLCACHE_SPARE_TLS) start_again_unaudited();
    return 0;
}

EXPORTED void la_activity(uintptr_t* cookie, unsigned flag) {
    (void)cookie;
    started |= flag == LA_ACT_CONSISTENT;
}
