// Calls after which the agent must make room, or cannot do its job.
#include "agent/api/libraries.h"
#include "agent/base/next.h"
#include "agent/interpose/imports.h"
#include "agent/interpose/loaded_code.h"
#include "agent/ring/handshake.h"
#include "agent/signals/fallback.h"

#include <sys/resource.h>

static bool names_libc(const char *path)
{
	return path && (strstr(path, "libc.so") || strstr(path, "libpthread.so") ||
			strstr(path, "librt.so"));
}

// Such a library, or dlsym() with such a handle, would find libc's functions and not ours. Another
// library's wrappers may open libc to get past us, and could be led in a circle.
static void keep_interposing(const char *path, int flags)
{
	bool binds_deeply = flags & RTLD_DEEPBIND;

	if (!agent.takes_signal || !(binds_deeply || names_libc(path)))
		return;
	if (!(binds_deeply || next_is_libc()) || !patch_libc())
		fallback_distrust(FALLBACK_PRIVATE_LIBC);
}

// These two must end in tail calls: the loader finds $ORIGIN and RUNPATH by its caller's address.
INTERPOSED void *dlopen(const char *path, int flags)
{
	keep_interposing(path, flags);
	if (path && !(flags & RTLD_NOLOAD))
		loaded_code_before_dlopen();
	libraries_before_dlopen(path);
	return next()->dlopen(path, flags);
}

INTERPOSED void *dlmopen(Lmid_t namespace, const char *path, int flags)
{
	if (namespace != LM_ID_BASE || flags & RTLD_DEEPBIND) {
		fallback_stop(FALLBACK_PRIVATE_LIBC);
		fallback_distrust(FALLBACK_PRIVATE_LIBC);
	} else {
		keep_interposing(path, flags);
	}
	loaded_code_before_dlopen();
	return next()->dlmopen(namespace, path, flags);
}

INTERPOSED int setrlimit(__rlimit_resource_t resource, const struct rlimit *limit)
{
	int result = (int)with_errno(raw_syscall(SYS_prlimit64, 0, resource, limit, NULL));

	if (resource == RLIMIT_AS)
		handshake_respect_address_limit();
	return result;
}

INTERPOSED int setrlimit64(__rlimit_resource_t resource, const struct rlimit64 *limit)
{
	return setrlimit(resource, (const struct rlimit *)limit);
}
