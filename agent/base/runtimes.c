#include "agent/base/runtimes.h"

#include "common/wire/jvm.h"
#include "common/wire/ruby/records.h"

#include <stddef.h>
#include <string.h>

extern const int ruby_api_version[] __attribute__((weak, visibility("default")));
extern void JLI_Launch(void) __attribute__((weak, visibility("default"))); // The java command.
extern void Py_GetVersion(void) __attribute__((weak, visibility("default")));
extern void v8_version(void) __asm__("_ZN2v82V810GetVersionEv")
	__attribute__((weak, visibility("default")));
extern const char DotNetRuntimeInfo[] __attribute__((weak, visibility("default")));
extern void zend_execute(void) __attribute__((weak, visibility("default"))); // PHP, with PCRE2.

static const struct known_runtime runtimes[] = {
	// This is the first extension that Ruby loads, as soon as it is able to.
	{ ruby_api_version, RUBY_FILE_NAME, "/enc/encdb.so", .times_calls = true },
	{ (const void *)JLI_Launch, JVM_FILE_NAME, "/libjvm.so", .is_for_heap = true },
};

const struct known_runtime *runtime_of_process(void)
{
	for (size_t i = 0; i < sizeof(runtimes) / sizeof(*runtimes); i++)
		if (runtimes[i].mark)
			return &runtimes[i];
	return NULL;
}

// On a busy machine, the collector's readers can come too late for Python's frames.
bool runtime_needs_samples(void)
{
	return Py_GetVersion || runtime_times_calls();
}

// They compile a language that cannot name an instruction, a regular expression or a formula, or
// they make trampolines. One that is linked into the program shows by a symbol.
bool runtime_is_known_generator(const char *path, uintptr_t start, uintptr_t end)
{
	static const char names[] =
		"libjvm.\0libcoreclr.\0libnode.\0libruby\0opcache.\0libpcre\0"
		"libffi\0_ctypes.\0_cffi_backend.\0ffi_c.\0libjnidispatch.\0jna\0"
		"libdnnl\0libmkl_\0libtorch_cpu.";
	const void *marks[] = { ruby_api_version, (const void *)v8_version, DotNetRuntimeInfo,
				(const void *)zend_execute };
	const char *slash = strrchr(path, '/');

	for (const char *name = names; slash && name < names + sizeof(names);
	     name += strlen(name) + 1)
		if (!strncmp(slash + 1, name, strlen(name)))
			return true;
	for (size_t i = 0; i < sizeof(marks) / sizeof(*marks); i++)
		if ((uintptr_t)marks[i] - start < end - start)
			return true;
	return false;
}
