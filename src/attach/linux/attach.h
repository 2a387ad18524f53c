/* What `clcache run`, the auditor and the shim agree on. */
#ifndef CLCACHE_ATTACH_H
#define CLCACHE_ATTACH_H

#include <stdbool.h>
#include <stddef.h>

/* The shim has a few instructions for each processor. Without it there is no auditor either.
 * The tests define CLCACHE_NO_SHIM to get the build for any other processor. */
#if defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__)) && !defined(CLCACHE_NO_SHIM)
#define CLCACHE_HAS_SHIM
#endif

#define CLCACHE_AUDIT_FILE "libclcache_audit.so"
#define CLCACHE_SHIM_FILE "libclcache_shim.so"

/* The shim opens this name, and the auditor turns it into the loader that the program asked for. */
#define CLCACHE_REAL_LOADER "clcache-real-loader"

/* In place of the last slash of a loader's path, this tells the auditor to leave the path alone. */
#define CLCACHE_PAST_AUDITOR "/.//"

/* For a shim that was found through LD_LIBRARY_PATH: writes the path of the loader that it hides.
 * Returns whether that loader runs layers by itself. */
#ifdef __cplusplus
extern "C"
#endif
    bool clcache_find_loader(char* path, size_t size);

/* The bytes of fixed thread-local storage that `clcache run` has glibc set aside. */
#define CLCACHE_SPARE_TLS 4096

#endif
