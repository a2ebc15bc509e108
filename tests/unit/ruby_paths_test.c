#include "collector/runtimes/ruby/process.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void paths_tell_whose_code_it_is(void **state)
{
	static const struct {
		const char *path, *module;
		enum frame_kind kind;
	} cases[] = {
		{ "/srv/shop/app/cart.rb", "", FRAME_APPLICATION },
		{ "/home/me/gems/shop/lib/cart-2.rb", "", FRAME_APPLICATION },
		{ "(eval)", "", FRAME_APPLICATION },
		{ "", "", FRAME_APPLICATION },
		{ "<internal:kernel>", "", FRAME_STANDARD_LIBRARY },
		{ "/usr/lib/ruby/3.1.0/set.rb", "", FRAME_STANDARD_LIBRARY },
		{ "/usr/lib/x86_64-linux-gnu/ruby/3.1.0/zlib.so", "", FRAME_STANDARD_LIBRARY },
		{ "/usr/lib/ruby/vendor_ruby/rack.rb", "", FRAME_PACKAGE },
		{ "/usr/lib/ruby/gems/3.1.0/gems/rake-13.0.6/lib/rake.rb", "gem rake",
		  FRAME_PACKAGE },
		{ "/srv/vendor/bundle/ruby/3.4.0/gems/http-2-1.0.2/lib/h.rb", "gem http-2",
		  FRAME_PACKAGE },
		{ "/rvm/gems/ruby-3.4.1/gems/pg-1.6.0-x86_64-linux/lib/pg.rb", "gem pg",
		  FRAME_PACKAGE },
		{ "/b/ruby/3.4.0/extensions/x86_64-linux/3.4.0/oj-3.16.1/oj.so", "gem oj",
		  FRAME_PACKAGE },
		{ "/b/ruby/3.4.0/bundler/gems/my-fork-0123456789ab/lib/a.rb", "gem my-fork",
		  FRAME_PACKAGE },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char module[RUBY_PATH_SIZE];
		struct code_name name;

		ruby_classify(cases[i].path, &name, module);
		assert_string_equal(name.module, cases[i].module);
		assert_int_equal(name.kind, cases[i].kind);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(paths_tell_whose_code_it_is) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
