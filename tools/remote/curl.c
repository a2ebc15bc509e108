#include "tools/remote/curl.h"

#include "tools/remote/library.h"

#include <errno.h>
#include <stdbool.h>

struct curl_functions curl;

int curl_load(struct error *error)
{
#define X(name) { "curl_" #name, &curl.name },
	static const struct library_function functions[] = { CURL_FUNCTIONS(X){ 0 } };
#undef X
	static bool is_loaded;

	if (is_loaded)
		return 0;
	int err = library_load("libcurl.so.4", "libcurl4", functions, error);

	if (!err && curl.global_init(CURL_GLOBAL_DEFAULT))
		err = fail(error, ELIBBAD, "libcurl cannot start; install libcurl4 again");
	is_loaded = !err;
	return err;
}
