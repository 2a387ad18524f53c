/* Stands in for an OpenCL loader that ignores layers. It exports the whole API, runs the layers in
 * OPENCL_LAYERS, and has that same loader at the bottom, so the program sees the platforms that it
 * always saw, in the same order. functions.inc lists the dispatch table's slots; the build makes it
 * from <CL/cl_icd.h>. */
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "attach/linux/attach.h"

#define FUNCTION(name, slot) #name,
static const char* const names[] = {
#include "functions.inc"
};
#undef FUNCTION

enum { slots = sizeof names / sizeof *names };

// NOLINTNEXTLINE(misc-use-internal-linkage): the instructions below name it
__attribute__((used)) void* clcache_top[slots];

/* A jump needs no knowledge of the arguments. The first instruction marks a branch target, for
 * builds with control-flow protection, and otherwise does nothing; `hint 34` is `bti c`. */
#if defined(__x86_64__)
#define JUMP(slot) "endbr64\njmp *clcache_top+8*" #slot "(%rip)\n"
#elif defined(__aarch64__)
#define JUMP(slot)                                                                          \
    "hint 34\nadrp x16, clcache_top+8*" #slot "\nldr x16, [x16, :lo12:clcache_top+8*" #slot \
    "]\nbr x16\n"
#endif
/* Each function is there without a version, and under every version in shim.map. The static linker
 * needs the latter when it meets the shim in LD_LIBRARY_PATH. */
// clang-format off
#define FUNCTION(name, slot) __asm__( \
    ".pushsection .text\n.balign 4\n" \
    ".globl " #name "\n.type " #name ", %function\n" #name ":\n" JUMP(slot) \
    ".irp version, 1.0, 1.1, 1.2, 2.0, 2.1, 2.2, 3.0\n" \
    ".globl clcache_" #name "\\version\n.type clcache_" #name "\\version, %function\n" \
    ".symver clcache_" #name "\\version, " #name "@OPENCL_\\version\n" \
    "clcache_" #name "\\version:\n.endr\n" JUMP(slot) \
    ".popsection");
// clang-format on
#include "functions.inc"
#undef FUNCTION

static int unsupported(void) {
    return -59; /* CL_INVALID_OPERATION */
}

/* Puts a layer on top of what is there. The layer may keep the table that it is given. */
static void add_layer(const char* path) {
    int (*init)(unsigned, void* const*, unsigned*, void* const**) = NULL;
    void* library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    /* A layer that is listed twice would call itself, so loaders run it once. */
    static void* running[64];
    for (size_t i = 0; library != NULL && i < sizeof running / sizeof *running; ++i) {
        if (running[i] == library) return;
        if (running[i] != NULL) continue;
        running[i] = library;
        break;
    }
    if (library != NULL) *(void**)&init = dlsym(library, "clInitLayer");
    void** below = init != NULL ? malloc(sizeof clcache_top) : NULL;
    if (below == NULL) return;
    memcpy(below, clcache_top, sizeof clcache_top);

    unsigned count = 0;
    void* const* table = NULL;
    if (init(slots, below, &count, &table) != 0) {
        free(below);
        return;
    }
    for (unsigned i = 0; i < count && i < slots; ++i) {
        if (table[i] != NULL) clcache_top[i] = table[i];
    }
}

__attribute__((constructor)) static void set_up(void) {
    void* loader = dlopen(CLCACHE_REAL_LOADER, RTLD_LAZY | RTLD_LOCAL);
    bool loader_runs_layers = false;
    if (loader == NULL) { /* no auditor chose us: we are in LD_LIBRARY_PATH, or preloaded */
        char path[PATH_MAX] = "/";
        loader_runs_layers = clcache_find_loader(path, sizeof path);
        loader = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    }
    for (unsigned i = 0; i < slots; ++i) {
        clcache_top[i] = loader != NULL ? dlsym(loader, names[i]) : NULL;
        if (clcache_top[i] == NULL) clcache_top[i] = __extension__(void*) unsupported;
    }
    const char* layers = secure_getenv("OPENCL_LAYERS");
    char* list = layers != NULL && loader != NULL && !loader_runs_layers ? strdup(layers) : NULL;
    for (char* rest = list; rest != NULL;) add_layer(strsep(&rest, ":"));
    free(list);
}
