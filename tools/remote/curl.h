// libcurl's functions, as in curl.easy_init().
#pragma once

#include "common/base/error.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

// clang-format off
#define CURL_FUNCTIONS(X) \
	X(global_init) X(free) X(slist_append) X(slist_free_all) \
	X(url) X(url_set) X(url_get) X(url_cleanup) \
	X(easy_init) X(easy_cleanup) X(easy_setopt) X(easy_getinfo) X(easy_strerror) \
	X(multi_init) X(multi_cleanup) X(multi_add_handle) X(multi_remove_handle) \
	X(multi_perform) X(multi_info_read) X(multi_poll) X(multi_wakeup)
// clang-format on

extern struct curl_functions {
#define X(name) __typeof__(curl_##name) *name;
	CURL_FUNCTIONS(X)
#undef X
} curl;

// Fills `curl`, once, and opens no descriptor. Call it before any thread uses that.
int curl_load(struct error *error);
