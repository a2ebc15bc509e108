// Names from the real output of both compilers, judged by llvm-symbolizer and objdump.
#include "collector/binary/contents.h"
#include "collector/symbols/kernel_cache.h"
#include "common/names/demangle.h"
#include "tests/unit/split_sample.h"

#include <dlfcn.h>
#include <setjmp.h>

#include <cmocka.h>
#include <sys/stat.h>

#define INLINED "\"$SOURCE/tests/programs/inlined.cc\""
#define STEPS "-D_GNU_SOURCE -pthread \"$SOURCE/tests/programs/steps.c\""

static size_t lookup(struct binary *binary, uint64_t address, const struct source_frame **frames)
{
	uint64_t offset;

	REQUIRE(elf_offset_of(binary_elf(binary), address, &offset));
	return symbols_lookup(binary, offset, frames);
}

static const char *name_at(struct binary *binary, uint64_t address)
{
	const struct source_frame *frames;
	size_t count = lookup(binary, address, &frames);

	return frames[count - 1].name;
}

static char *read_line(FILE *file)
{
	static char line[16384];

	REQUIRE(fgets(line, sizeof(line), file));
	line[strcspn(line, "\n")] = '\0';
	return line;
}

static void expect_place(const struct source_frame *frame, char *place)
{
	char *numbers = strchr(place, ':'), *ours = NULL, *theirs = NULL;

	*numbers++ = '\0';
	if (!strcmp(numbers, "0:0") && !frame->line)
		return;
	assert_string_equal(basename(frame->file), basename(place));
	if (place[0] == '/' && (theirs = realpath(place, NULL)) && !strstr(place, ".."))
		assert_string_equal(ours = realpath(frame->file, NULL), theirs);
	assert_int_equal(frame->line, strtoul(numbers, &numbers, 10));
	assert_int_equal(frame->column, strtoul(numbers + 1, NULL, 10));
	free(ours);
	free(theirs);
}

// Compares addresses all over the code. Returns how many inlined calls they had.
static size_t compare_with_llvm(struct binary *binary, const char *reference)
{
	const Elf64_Shdr *text = elf_section_named(binary_elf(binary), ".text");
	uint64_t stride = text->sh_size / 1500 | 1, end = text->sh_addr + text->sh_size;
	size_t inlined = 0;

	shell("seq %" PRIu64 " %" PRIu64 " %" PRIu64
	      " | llvm-symbolizer --no-demangle -e %s >names",
	      text->sh_addr, stride, end - 1, reference);
	FILE *names = fopen("names", "re");

	for (uint64_t address = text->sh_addr; address < end; address += stride) {
		const struct source_frame *frames;
		size_t count = lookup(binary, address, &frames);

		for (size_t i = 0; i < count; i++) {
			const char *name = read_line(names);

			// The outermost may have any of its aliases, and a copy's symbol says more.
			if (i + 1 < count && frames[i].copy_address && name[0] != '_')
				assert_non_null(memmem(frames[i].name, strlen(frames[i].name), name,
						       strcspn(name, "<")));
			else if (i + 1 < count)
				assert_string_equal(frames[i].system_name, name);
			expect_place(&frames[i], read_line(names));
		}
		assert_string_equal(read_line(names), "");
		inlined += count - 1;
	}
	fclose(names);
	assert_null(binary_problem(binary));
	return inlined;
}

static bool has_frame(struct binary *binary, const char *name, uint32_t start_line)
{
	const Elf64_Shdr *text = elf_section_named(binary_elf(binary), ".text");
	const struct source_frame *frames;

	for (uint64_t at = 0; at < text->sh_size; at += 3)
		for (size_t i = lookup(binary, text->sh_addr + at, &frames); i--;)
			if (!strncmp(frames[i].name, name, strlen(name)) &&
			    frames[i].start_line == start_line)
				return true;
	return false;
}

static void matches_llvm_on_cxx(void **state)
{
	shell("%s -O2 " INLINED " -o inlined", (const char *)*state);
	struct binary *binary = open_binary("inlined");

	assert_true(compare_with_llvm(binary, "inlined") > 500);
	assert_true(has_frame(binary, "shop::(anonymous namespace)::Till::ring", 13));
	assert_true(has_frame(binary, "shop::dearest<std::", 20));
	binary_unref(binary);
}

// `state` is a compiler, and then a script to run on the program and its .dwo files. The judge gets
// the same code with all of its debug information inside.
static void matches_llvm_when_split(void **state)
{
	const char *script = strchr(*state, ';') + 1;
	int length = (int)(script - 1 - (const char *)*state);

	shell("rm -rf built moved && mkdir -p built/objects && cd built && for split in '' -gsplit-dwarf; do "
	      "for unit in first second; do %.*s -O2 $split -c \"$SOURCE/tests/programs/names/$unit.cc\" "
	      "-o objects/$unit.o || exit; done; g++ objects/*.o -o program${split:+-split}; done && "
	      "mv program ../unsplit && mv program-split program && %s && cd .. && "
	      "{ test -e moved || ln -s built moved; }",
	      length, (const char *)*state, script);
	struct binary *binary = open_binary("moved/program");

	assert_true(compare_with_llvm(binary, "unsplit") > 100);
	binary_unref(binary);
}

static void survives_a_damaged_package(void **state)
{
	static struct split_sample sample;
	uint64_t seed = 1;

	(void)state;
	for (int version = 4; version <= 5; version++) {
		split_sample_build(&sample, version);
		assert_true(split_sample_name(&sample, cursor_over(&seed, 0)) > 10);
		for (int round = 0; round < 400; round++) {
			uint64_t damage[] = { next_random(&seed), next_random(&seed) };

			split_sample_name(&sample, cursor_over(damage, 3 + round % 13));
		}
	}
}

// `state` is a script that makes root/bin/steps from the file `whole`.
static void matches_llvm_after(void **state)
{
	shell("test -e whole || gcc -O2 -g -Dnoinline=unused " STEPS " -o whole");
	shell("rm -rf root && mkdir -p root/bin && cd root/bin && cp ../../whole steps && "
	      "id=$(readelf -n steps | sed -n 's/.*Build ID: \\(..\\)/\\1\\//p') && "
	      "by_id=../usr/lib/debug/.build-id/$id.debug && mkdir -p $(dirname $by_id) && %s",
	      (const char *)*state);
	struct binary *binary = open_in_root("root", "/bin/steps");

	assert_true(compare_with_llvm(binary, "whole") > 20);
	binary_unref(binary);
}

static const char *libc_path(void)
{
	Dl_info info;

	REQUIRE(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &info));
	return info.dli_fname;
}

static uint64_t address_of(const char *path, const char *symbol)
{
	shell("(nm %s; nm -D --without-symbol-versions %s) 2>/dev/null | grep -m1 ' %s$' >address",
	      path, path, symbol);
	FILE *file = fopen("address", "re");
	uint64_t address = strtoull(read_line(file), NULL, 16);

	fclose(file);
	return address;
}

static void names_libc_from_our_own_debug_files(void **state)
{
	static const char *const names[] = { "malloc", "free", "write", "pthread_mutex_lock" };
	struct binary *libc = binary_from_file(open(libc_path(), O_RDONLY), "/elsewhere/libc", -1);

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_string_equal(name_at(libc, address_of(libc_path(), names[i]) + 5), names[i]);
	assert_true(compare_with_llvm(libc, libc_path()) > 100);
	binary_unref(libc);
}

// `state` is a script that leaves root/bin/steps with a debug file that must not be used.
static void names_by_unwind_entry_after(void **state)
{
	char expected[64];

	shell("rm -rf root && mkdir -p root/bin && cd root/bin && gcc -O2 -g -rdynamic " STEPS
	      " -o ../../full && cp ../../full steps.debug && "
	      "objcopy -S --add-gnu-debuglink=steps.debug steps.debug steps && rm steps.debug && %s",
	      (const char *)*state);
	struct binary *binary = open_in_root("root", "/bin/steps");
	uint64_t start = address_of("full", "under_alloca");

	snprintf(expected, sizeof(expected), "steps+0x%" PRIx64, start);
	assert_string_equal(name_at(binary, start + 20), expected);
	assert_string_equal(name_at(binary, address_of("full", "main") + 20), "main");
	binary_unref(binary);
}

static void names_plt_stubs_as_objdump_does(void **state)
{
	char name[256];
	uint64_t address;
	size_t count = 0;

	shell("%s " STEPS " -o stubs && objdump -d stubs | "
	      "sed -n 's/^\\([0-9a-f]*\\) <\\([a-z_]*@plt\\)>:/\\1 \\2/p' >list",
	      (const char *)*state);
	struct binary *binary = open_binary("stubs");
	FILE *list = fopen("list", "re");

	for (; fscanf(list, "%" SCNx64 " %255s", &address, name) == 2; count++) {
		assert_string_equal(name_at(binary, address), name);
		assert_string_equal(name_at(binary, address + 4), name);
	}
	assert_true(count > 10);
	fclose(list);
	binary_unref(binary);
}

static void names_what_has_no_file(void **state)
{
	struct binary *binaries[] = { binary_opaque("[generated code]", NULL),
				      binary_opaque("/opt/app/libx.so", "it is unreadable"),
				      binary_from_kernel(), binary_from_vdso() };
	void *vdso = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
	char *function = dlsym(vdso, "__vdso_clock_gettime");
	Dl_info info;

	(void)state;
	assert_string_equal(function_name(binaries[0], 7), "[generated code]");
	assert_string_equal(function_name(binaries[1], 7), "[libx.so]");
	assert_string_equal(binary_problem(binaries[1]), "it is unreadable");
	assert_string_equal(function_name(binaries[2], 7), "[kernel]");
	assert_true(dladdr(function, &info));
	assert_string_equal(
		function_name(binaries[3], (uint64_t)(function - (char *)info.dli_fbase)),
		"__vdso_clock_gettime");
	for (size_t i = 0; i < ARRAY_SIZE(binaries); i++)
		binary_unref(binaries[i]);
}

static struct kernel_symbols kernel_from(char *text)
{
	FILE *file = fmemopen(text, strlen(text), "r");
	struct kernel_symbols kernel;

	kernel_symbols_read(&kernel, file);
	fclose(file);
	return kernel;
}

static void reads_kernel_symbols(void **state)
{
	struct kernel_symbols kernel = kernel_from("0000000000000000 A fixed_percpu_data\n"
						   "ffffffff81000000 T _stext\n"
						   "ffffffff81000000 T startup\n"
						   "ffffffff81000100 t __pfx_second\n"
						   "ffffffff81000110 t second\n"
						   "ffffffff81000200 T _etext\n"
						   "ffffffff81000300 D data\n"
						   "ffffffffc0002000 t later\t[module]\n"
						   "ffffffffc0001000 t earlier\t[module]\n");

	(void)state;
	assert_string_equal(kernel_symbols_find(&kernel, 0xffffffff81000010), "startup");
	assert_string_equal(kernel_symbols_find(&kernel, 0xffffffff810001ff), "second");
	assert_string_equal(kernel_symbols_find(&kernel, 0xffffffffc0001fff), "earlier");
	assert_null(kernel_symbols_find(&kernel, 0xffffffff81000310));
	assert_null(kernel_symbols_find(&kernel, 0xffffffffc1000000));
	kernel_symbols_free(&kernel);
	kernel = kernel_from("0000000000000000 T startup\n0000000000000000 t second\n");
	assert_null(kernel_symbols_find(&kernel, 0x10));
	kernel_symbols_free(&kernel);
}

static void caches_the_kernels_own_symbols(void **state)
{
	struct kernel_symbols loaded, kernel = kernel_from("ffffffff81000000 T startup\n"
							   "ffffffff81000110 t second\n"
							   "ffffffff81000200 T _etext\n"
							   "ffffffffc0001000 t loaded\t[module]\n");
	const uint64_t base = 0xffffffff81000000, moved = 0xffffffff92000000;
	char folder[] = "/tmp/ringside-cache-XXXXXX";

	(void)state;
	setenv("XDG_CACHE_HOME", mkdtemp(folder), 1);
	char *path = xasprintf("%s/ringside/kernel-symbols", folder);

	assert_false(kernel_cache_load(&loaded, 7, base));
	kernel_cache_save(&kernel, 7, base);
	assert_false(kernel_cache_load(&loaded, 8, base));
	assert_true(kernel_cache_load(&loaded, 7, moved));
	assert_string_equal(kernel_symbols_find(&loaded, moved + 0x10), "startup");
	assert_string_equal(kernel_symbols_find(&loaded, moved + 0x1ff), "second");
	assert_null(kernel_symbols_find(&loaded, moved + 0x200));
	assert_null(kernel_symbols_find(&loaded, moved + 0x3f001000));
	kernel_symbols_free(&loaded);

	assert_int_equal(chmod(path, 0666), 0);
	assert_false(kernel_cache_load(&loaded, 7, base));
	assert_int_equal(chmod(path, 0600), 0);
	struct stat status;
	int fd = open(path, O_RDWR);

	assert_int_equal(fstat(fd, &status), 0);
	for (off_t at = 0; at < status.st_size; at++) {
		kernel_cache_save(&kernel, 7, base);
		assert_int_equal(pwrite(fd, "\x7e", 1, at), 1);
		char original = 0;
		bool is_loaded = kernel_cache_load(&loaded, 7, base);

		kernel_symbols_free(&loaded);
		kernel_cache_save(&kernel, 7, base);
		assert_int_equal(pread(fd, &original, 1, at), 1);
		assert_int_equal(is_loaded, original == 0x7e);
		assert_int_equal(ftruncate(fd, at), 0);
		assert_false(kernel_cache_load(&loaded, 7, base));
	}
	close(fd);
	assert_int_equal(unlink(path), 0);
	*strrchr(path, '/') = '\0';
	assert_int_equal(rmdir(path) || rmdir(folder), 0);
	free(path);
	kernel_symbols_free(&kernel);
}

static void makes_names_readable(void **state)
{
	static const char *const cases[][2] = {
		{ "parse.constprop.0.isra.0.cold", "parse" },
		{ "parse.llvm.1234567", "parse" },
		{ "main._omp_fn.0", "main._omp_fn.0" },
		{ "", "" },
		{ "_Zebra", "_Zebra" },
		{ "_ZNK4shop4Till5totalEid.part.0", "shop::Till::total" },
		{ "_ZN4shop4nameB5cxx11Ev", "shop::name" },
		{ "_ZN4shop3sumIdEET_S1_", "shop::sum<double>" },
		{ "_ZN4shop4TillD2Ev", "shop::Till::~Till" },
		{ "_ZN4shop5total17h0123456789abcdefE.llvm.99", "shop::total" },
		{ "_ZN38_$LT$a..part..B$u20$as$u20$a..Draw$GT$4draw17h0123456789abcdefE",
		  "<a::part::B as a::Draw>::draw" },
		{ "_RNvNtCs1234_4shop4till5total", "shop::till::total" },
		{ "_RNvMCs1_1aFGZZZZZZZZZ_Eu1b", "_RNvMCs1_1aFGZZZZZZZZZ_Eu1b" },
	};
	char name[SYMBOL_NAME_MAX], symbol[SYMBOL_NAME_MAX] = "_Z1fI1PIiiE";

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		readable_name(cases[i][0], name);
		assert_string_equal(name, cases[i][1]);
	}
	// Each argument is a pair of the one before: 2^35 names in all.
	for (const char *last = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *last; last++)
		sprintf(symbol + strlen(symbol), "S0_IS%c_S%c_E", *last, *last);
	sprintf(symbol + strlen(symbol), "Evv");
	readable_name(symbol, name);
	assert_memory_equal(name, "f<P<int, int>, P<P<int, int>, P<int, int> >", 43);
	assert_string_equal(name + SYMBOL_NAME_MAX - 4, "...");
}

#define WITH(test, script)                                                                         \
	{                                                                                          \
#test ": " script, test, NULL, NULL, (void *)(script)                              \
	}
#define SPLIT(to)                                                                                  \
	"objcopy --only-keep-debug steps " to " && objcopy -S --add-gnu-debuglink=" to " steps"
#define PACKED(tool) tool " objects/*.dwo -o program.dwp && rm -r objects"

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH(matches_llvm_on_cxx, "g++ -gdwarf-5"),
		WITH(matches_llvm_on_cxx, "g++ -gdwarf-4 -flto -gz"),
		WITH(matches_llvm_on_cxx, "clang++ -gdwarf-5 -fuse-ld=lld"),
		WITH(matches_llvm_on_cxx, "clang++ -gdwarf-4 -no-pie"),
		WITH(matches_llvm_when_split, "g++ -gdwarf-5 -gz -fdebug-types-section; true"),
		WITH(matches_llvm_when_split, "g++ -gdwarf-5; " PACKED("llvm-dwp-22")),
		WITH(matches_llvm_when_split, "g++ -gdwarf-4; mv ../built ../moved"),
		WITH(matches_llvm_when_split, "g++ -gdwarf-4 -ffunction-sections; " PACKED("dwp")),
		WITH(matches_llvm_when_split, "clang++-22 -gdwarf-5; true"),
		WITH(matches_llvm_when_split,
		     "clang++-22 -gdwarf-5 -ffunction-sections; " PACKED(
			     "llvm-dwp-22") " && objcopy --compress-debug-sections program.dwp"),
		WITH(matches_llvm_when_split, "clang++ -gdwarf-4; " PACKED("llvm-dwp")),
		WITH(matches_llvm_after, "objcopy --compress-debug-sections=zstd steps"),
		WITH(matches_llvm_after, "objcopy --compress-debug-sections=zlib-gnu steps"),
		WITH(matches_llvm_after, "objcopy --only-keep-debug steps $by_id && strip steps"),
		WITH(matches_llvm_after, // The unit is listed, but with no addresses.
		     "printf '\\10\\0\\0\\0\\2\\0\\0\\0\\0\\0\\10\\0' >list && "
		     "objcopy --update-section .debug_aranges=list steps"),
		WITH(matches_llvm_after, "mkdir .debug && " SPLIT(".debug/steps.debug")),
		WITH(matches_llvm_after,
		     "objcopy -R .note.gnu.build-id steps && " SPLIT("steps.debug")),
		WITH(matches_llvm_after, "cp steps twin && dwz -m ../shared -M /shared steps twin"),
		WITH(matches_llvm_after,
		     "cp steps twin && dwz -rm shared steps twin && " SPLIT("s.debug")),
		cmocka_unit_test(survives_a_damaged_package),
		cmocka_unit_test(names_libc_from_our_own_debug_files),
		WITH(names_by_unwind_entry_after, "mkfifo steps.debug"),
		WITH(names_by_unwind_entry_after, "ln -s $SCRATCH/full steps.debug"),
		WITH(names_by_unwind_entry_after, "ln -s ../../full steps.debug"),
		WITH(names_by_unwind_entry_after, "gcc -O1 -g " STEPS " -o steps.debug"),
		WITH(names_plt_stubs_as_objdump_does, "gcc"),
		WITH(names_plt_stubs_as_objdump_does, "gcc " M32),
		WITH(names_plt_stubs_as_objdump_does, "gcc -fcf-protection -Wl,-z,ibtplt"),
		WITH(names_plt_stubs_as_objdump_does, "gcc -fuse-ld=gold"),
		WITH(names_plt_stubs_as_objdump_does, "gcc -fuse-ld=lld"),
		cmocka_unit_test(names_what_has_no_file),
		cmocka_unit_test(reads_kernel_symbols),
		cmocka_unit_test(caches_the_kernels_own_symbols),
		cmocka_unit_test(makes_names_readable),
	};

	return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}
