// One profile of ~/.aws/config and ~/.aws/credentials, in the syntax that AWS's SDKs share.
#pragma once

#include "tools/remote/url.h"
#include "tools/remote/variables.h"

struct aws_profile {
	const char *name;
	bool is_named; // By a variable. Otherwise it is "default", and need not exist.
	bool exists;
	// The last of a key counts. What is indented under "s3 =" has keys such as
	// "s3.endpoint_url".
	text_pairs settings;
};

// A file that is not there is like an empty one. The caller frees `ret`, also after a failure.
int aws_profile_load(struct aws_profile *ret, struct error *error);
void aws_profile_free(struct aws_profile *profile);

// Adds what the text has under [KIND NAME], or under [NAME] if `kind` is empty. Returns whether
// there is such a section, or a negative errno. An error gives a line's number and never its text.
int aws_section_read(const char *text, const char *kind, const char *name, text_pairs *settings,
		     struct error *error);

// A setting that is empty counts as not set, and gives NULL.
const char *aws_setting(const struct aws_profile *profile, const char *key);

// Where to find "s3" or "sts": `ret->base` stays NULL unless that is not at Amazon. The caller
// frees `ret`, also after a failure.
int aws_find_endpoint(const struct aws_profile *profile, const char *service, struct url *ret,
		      struct error *error);

const char *aws_domain(const char *region);
