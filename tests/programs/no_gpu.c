/* Preloaded, this has Intel's GPU driver work without a GPU: it pretends to have a Tiger Lake one,
 * and writes commands to a file in place of running them. The driver reads its debug keys through
 * getenv. In the environment itself they would make clcache leave every build uncached. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

__attribute__((visibility("default"))) char* getenv(const char* name) {
    if (strcmp(name, "NEOReadDebugKeys") == 0) return "1";
    if (strcmp(name, "SetCommandStreamReceiver") == 0) return "1"; /* others look for a server */
    if (strcmp(name, "ProductFamilyOverride") == 0) return "tgllp";
    char* (*next)(const char*) = NULL;
    *(void**)&next = dlsym(RTLD_NEXT, "getenv");
    return next(name);
}
