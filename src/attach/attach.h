/* What `clcache run`, the auditor and the shim agree on. */
#ifndef CLCACHE_ATTACH_H
#define CLCACHE_ATTACH_H

#define CLCACHE_AUDIT_FILE "libclcache_audit.so"
#define CLCACHE_SHIM_FILE "libclcache_shim.so"

/* The shim opens this name, and the auditor turns it into the loader that the program asked for. */
#define CLCACHE_REAL_LOADER "clcache-real-loader"

/* The bytes of fixed thread-local storage that `clcache run` has glibc set aside. */
#define CLCACHE_SPARE_TLS 4096

#endif
