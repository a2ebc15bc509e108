// Nothing here makes a request.
#include "common/base/clock.h"
#include "common/merge/merge.h"
#include "tools/bucket/answer.h"
#include "tools/bucket/bucket.h"
#include "tools/bucket/keys.h"
#include "tools/push/identity.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER_ID "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"

static void fill_at_random(char *text, size_t size)
{
	size_t length = 1 + (size_t)lrand48() % (size - 1);

	for (size_t i = 0; i < length; i++)
		text[i] = (char)(1 + lrand48() % 255);
	text[length] = '\0';
}

static void a_listing_that_starts_in_time_misses_no_profile(void **state)
{
	(void)state;
	srand48(1);
	for (int i = 0; i < 5000; i++) {
		int64_t start = 1800000000 * SECOND + lrand48() * MILLISECOND + lrand48();
		int64_t edge = (i % 2 ? 125 : 7205) * SECOND - 5 * MILLISECOND;
		struct period period = { start,
					 start + (i % 3 ? edge + lrand48() % 10000000
							: lrand48() * 5000),
					 7 },
			      named;
		struct key_word host;
		char text[150];

		fill_at_random(text, sizeof(text));
		char *key = key_of_profile("", "shop", text, period), *name = key + strlen("shop/");
		const struct series *series = series_find(name, strcspn(name, "/"));

		assert_true(key_parse_name(basename(key), &named, &host));
		assert_string_equal(host.text, key_word(text).text);
		assert_true(named.start <= period.start && period.end < named.end);
		assert_true(named.end - named.start <= series->longest);
		char *folder = xasprintf("shop/%s/", series->name);
		char *before = key_before(folder, named.start);
		char *after = key_before(folder, named.start + MILLISECOND);

		assert_true(strcmp(before, key) < 0 && strcmp(key, after) < 0);
		free(after);
		free(before);
		free(folder);
		free(key);
	}
	char *endless = key_of_profile("", "a", "b", (struct period){ 1, INT64_MAX - 1, 0 });

	assert_non_null(strstr(endless, "a/over-2h/1970-01-01/"));
	free(endless);
	assert_string_equal(key_word("up-to-2m").text, "_p-to-2m");
	assert_string_equal(key_word("../x").text, "_._x");
}

static void any_pair_survives_encoding(void **state)
{
	(void)state;
	srand48(2);
	for (int i = 0; i < 2000; i++) {
		char text[40];
		struct error error;
		text_pairs pairs;

		fill_at_random(text, sizeof(text));
		char *encoded = url_encode(text, "");
		char *list = xasprintf("a=100%%, %s = %s ,", encoded, encoded);

		assert_int_equal(pairs_parse(list, &pairs, &error), 0);
		assert_int_equal(pairs.count, 2);
		assert_string_equal(pairs.items[0].value, "100%");
		assert_string_equal(pairs.items[1].key, text);
		assert_string_equal(pairs.items[1].value, text);
		pairs_free(&pairs);
		free(list);
		free(encoded);
	}
}

static void a_url_has_the_parts_that_libcurl_would_use(void **state)
{
	static const char *const good[][5] = {
		{ "HTTP://a.test:8/x/../y//", "http://a.test:8/x/../y", "a.test" },
		{ "https://me:p@s%2Fs@[::1]", "https://[::1]", "[::1]", "me", "p@s/s" },
		{ "http://127.0.0.1:80@b.test", "http://b.test", "b.test", "127.0.0.1", "80" },
		{ "http://me:a%09b@b.test", "http://b.test", "b.test", "me", "a\tb" },
		{ "http://token@b.test/", "http://b.test", "b.test", "token", "" },
	};
	static const char *const bad[] = {
		"a.test",         "ftp://a.test",   "http://",     "http:///path",
		"http://a:b",     "http://a:99999", "http://a/?b", "http://a#b",
		"http://u:1/2@a", "http://u:p w@a", "http://[::1", "http://u@",
	};
	struct error error;
	struct url url;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		assert_int_equal(url_parse(good[i][0], &url, &error), 0);
		assert_string_equal(url.base, good[i][1]);
		assert_string_equal(url.host, good[i][2]);
		assert_string_equal(url.user ?: "none", good[i][3] ?: "none");
		assert_string_equal(url.password ?: "none", good[i][4] ?: "none");
		url_free(&url);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_int_equal(url_parse(bad[i], &url, &error), -EINVAL);
		url_free(&url);
	}
}

static void no_part_of_a_listing_passes_for_the_whole(void **state)
{
	static const char text[] =
		"<ListBucketResult><Prefix>p/</Prefix><Contents><Key>p/a&amp;b</Key><Size>7</Size>"
		"<Owner><Key>no</Key></Owner></Contents><CommonPrefixes><Prefix>p/c/</Prefix>"
		"</CommonPrefixes><IsTruncated>true</IsTruncated></ListBucketResult>";
	static const char entity[] = "<!DOCTYPE a [<!ENTITY e 'x'>]><a>&e;</a>";
	struct bucket_answer answer;
	struct error error;

	(void)state;
	assert_int_equal(bucket_answer_load(&error), 0);
	for (size_t size = 0; size < strlen(text); size++) {
		assert_false(bucket_answer_parse(text, size, &answer));
		bucket_answer_free(&answer);
	}
	assert_true(bucket_answer_parse(text, strlen(text), &answer));
	assert_true(answer.is_listing && answer.is_truncated && answer.entries.count == 2);
	assert_string_equal(answer.entries.items[0].key, "p/a&b");
	assert_true(answer.entries.items[0].size == 7 && answer.entries.items[1].is_folder);
	bucket_answer_free(&answer);
	assert_false(bucket_answer_parse(entity, strlen(entity), &answer));
	bucket_answer_free(&answer);
}

static void expect_url(const char *text, const char *expected)
{
	struct server server = { 0 };
	struct bucket bucket;
	struct error error;

	assert_int_equal(bucket_open(text, &bucket, &server, &error), 0);
	char *url = bucket_object_url(&bucket, bucket.prefix);

	assert_string_equal(url, expected);
	free(url);
	bucket_free(&bucket);
	server_free(&server);
}

static void a_bucket_is_found_as_by_amazons_tools(void **state)
{
	(void)state;
	clearenv();
	setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
	setenv("AWS_ACCESS_KEY_ID", "id", 1);
	setenv("AWS_SECRET_ACCESS_KEY", "secret", 1);
	expect_url("s3://b", "https://b.s3.us-east-1.amazonaws.com/");
	setenv("AWS_DEFAULT_REGION", "eu-west-1", 1);
	expect_url("S3://a.b/c d//", "https://s3.eu-west-1.amazonaws.com/a.b/c%20d/");
	setenv("AWS_REGION", "cn-north-1", 1);
	expect_url("s3://b/c", "https://b.s3.cn-north-1.amazonaws.com.cn/c/");
	setenv("AWS_ENDPOINT_URL", "http://all.test/", 1);
	expect_url("s3://b/c", "http://all.test/b/c/");
	setenv("AWS_ENDPOINT_URL_S3", "https://s3.test:9000", 1);
	expect_url("s3://b/c", "https://s3.test:9000/b/c/");
}

static void a_container_is_known_by_its_group_or_its_host_name(void **state)
{
	static const char *const groups[] = {
		"0::/system.slice/docker-" ID ".scope\n",
		"4:cpu:/docker/" OTHER_ID "/kubepods/pod5e1f-77/" ID "\n0::/\n",
		"0::/../cri-containerd-" ID ".scope\n",
	};
	const char *host = "9 8 0:5 / /var/lib/docker/containers/" OTHER_ID "/mounts/shm rw\n";
	char *inside =
		xasprintf("%s7 6 8:1 /docker/containers/" ID "/hostname /etc/hostname rw\n", host);

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		assert_string_equal(container_id_find(groups[i], NULL).text, ID);
	assert_string_equal(container_id_find("0::/\n", inside).text, ID);
	assert_string_equal(container_id_find("0::/user.slice/" ID "0\n", host).text, "");
	free(inside);
}

static void pauses_double_up_to_a_minute_and_vary(void **state)
{
	(void)state;
	for (unsigned failures = 1; failures < 100; failures++) {
		int64_t longest = failures < 8 ? 250 * MILLISECOND << failures : 60 * SECOND;

		assert_in_range(http_back_off(failures, 0), longest / 2, longest);
		assert_true(http_back_off(failures, 100 * SECOND) >= 100 * SECOND);
	}
	assert_true(http_back_off(9, 0) != http_back_off(9, 0) ||
		    http_back_off(9, 0) != http_back_off(9, 0));
}

// The same two frames, with the program and the kernel placed anew.
static struct profile *profile_of_host(uint64_t host)
{
	struct profile *profile = profile_create();
	struct profile_mapping mapping = { host << 20,
					   (host + 1) << 20,
					   0x1000,
					   profile_string(profile, "/bin/shop"),
					   profile_string(profile, "abcd"),
					   false };
	struct profile_function function = { .name = profile_string(profile, "do_syscall_64") };
	struct profile_line line = { .function = profile_function(profile, &function) };
	uint32_t stack = profile_stack(profile, 0,
				       profile_location(profile, FRAME_NATIVE,
							profile_mapping(profile, &mapping),
							mapping.start + 0x234, NULL, 0));

	stack = profile_stack(profile, stack,
			      profile_location(profile, FRAME_KERNEL, 0, host << 40, &line, 1));
	uint32_t type = profile_add_type(profile, "cpu", "nanoseconds");

	profile_add_value(profile, profile_sample(profile, stack, 0), type, 1);
	return profile;
}

static void stacks_with_one_id_merge_into_one(void **state)
{
	struct profile *merged = profile_create();
	struct name_buffer buffer;
	struct error error;

	(void)state;
	for (uint64_t host = 1; host <= 100; host++) {
		struct profile *profile = profile_of_host(host);

		assert_int_equal(profile_merge(merged, profile,
					       &(struct merge_options){ .drop_labels = true },
					       &error),
				 0);
		profile_destroy(profile);
	}
	assert_int_equal(merged->samples.count, 1);
	assert_int_equal(merged->types[0].values.items[0], 100);
	assert_string_equal(profile_frame_name(merged, &merged->locations.items[1], 0, &buffer),
			    "shop+0x1234");
	profile_destroy(merged);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_listing_that_starts_in_time_misses_no_profile),
		cmocka_unit_test(any_pair_survives_encoding),
		cmocka_unit_test(a_url_has_the_parts_that_libcurl_would_use),
		cmocka_unit_test(no_part_of_a_listing_passes_for_the_whole),
		cmocka_unit_test(a_container_is_known_by_its_group_or_its_host_name),
		cmocka_unit_test(pauses_double_up_to_a_minute_and_vary),
		cmocka_unit_test(stacks_with_one_id_merge_into_one),
		cmocka_unit_test(a_bucket_is_found_as_by_amazons_tools),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
