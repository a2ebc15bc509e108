#include "agent/ruby/survey.h"

#include "agent/ruby/report.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/syscall.h>

#define CLASS_SIZE_MAX 160
#define STATIC_TLS_MAX (1 << 20)
#define SYMBOL_COUNT_MIN 1000
#define SYMBOL_COUNT_MAX (1u << 28)

struct ruby_api rb;
struct ruby_reader reader;

struct interpreter {
	const uint64_t *data, *data_end;
	uintptr_t thread_data; // The calling thread's copy.
	size_t thread_data_size;
};

static bool find_functions(void)
{
	bool has_all = true;

#define FIND(result, name, parameters) rb.name = dlsym(RTLD_DEFAULT, "rb_" #name);
#define NEED(result, name, parameters) has_all &= rb.name != NULL;
	RUBY_FUNCTIONS(FIND)
	RUBY_FUNCTIONS(NEED)
	RUBY_OPTIONAL_FUNCTIONS(FIND)
	rb.object_class = dlsym(RTLD_DEFAULT, "rb_cObject");
	rb.ractor_class = dlsym(RTLD_DEFAULT, "rb_cRactor");
	rb.string_class = dlsym(RTLD_DEFAULT, "rb_cString");
	rb.array_class = dlsym(RTLD_DEFAULT, "rb_cArray");
	rb.hash_class = dlsym(RTLD_DEFAULT, "rb_cHash");
	rb.vm_at_exit = dlsym(RTLD_DEFAULT, "ruby_vm_at_exit");
	return has_all && rb.vm_at_exit && rb.object_class && rb.ractor_class && rb.string_class &&
	       rb.array_class && rb.hash_class;
}

static int find_interpreter(struct dl_phdr_info *info, size_t size, void *found)
{
	struct interpreter module = { .thread_data = (uintptr_t)info->dlpi_tls_data };
	bool is_ruby = false;

	(void)size;
	for (const Elf64_Phdr *segment = info->dlpi_phdr;
	     segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
		uintptr_t start = info->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_TLS)
			module.thread_data_size = segment->p_memsz;
		if (segment->p_type != PT_LOAD)
			continue;
		if ((uintptr_t)rb.intern - start < segment->p_memsz) {
			reader.survey.interpreter = start;
			reader.survey.interpreter_size = segment->p_memsz;
			is_ruby = true;
		}
		if (segment->p_flags & PF_W) { // The last such holds the variables.
			module.data = (const uint64_t *)((start + 7) / 8 * 8);
			module.data_end = (const uint64_t *)((start + segment->p_memsz) / 8 * 8);
		}
	}
	if (is_ruby)
		*(struct interpreter *)found = module;
	return is_ruby;
}

static uintptr_t robust_list_of(int tid)
{
	uintptr_t head = 0;
	size_t size;

	services->syscall(SYS_get_robust_list, tid, (long)&head, (long)&size, 0, 0, 0);
	return head;
}

// An attach may have borrowed a thread that is not Ruby's, so the main one is tried too.
static bool find_context_slot(const struct interpreter *interpreter)
{
	uintptr_t self = pthread_self(), own_list = robust_list_of(0);
	int64_t first = (int64_t)(interpreter->thread_data - self);

	// Only a Ruby that came with the program has its data at one place in every thread: just
	// below the thread's descriptor on some CPUs, and just above it on others.
	if (first < -STATIC_TLS_MAX || first > STATIC_TLS_MAX)
		return false;
	reader.survey.robust_list = own_list ? (int64_t)(own_list - self) : 0;
	uintptr_t threads[] = { self, robust_list_of(reader.pid) - reader.survey.robust_list };

	for (size_t i = 0; i < 2; i++) {
		for (size_t at = 0; at < interpreter->thread_data_size; at += 8) {
			reader.survey.context_slot = first + (int64_t)at;
			if (ruby_is_context(
				    &reader,
				    ruby_read_word(&reader,
						   threads[i] + reader.survey.context_slot)))
				return true;
		}
	}
	return false;
}

// The table is the third word of a struct that starts with the number of symbols.
static bool find_symbols(const struct interpreter *interpreter)
{
	for (const uint64_t *word = interpreter->data; word + 3 <= interpreter->data_end; word++) {
		char name[RUBY_LABEL_SIZE];

		if (word[0] < SYMBOL_COUNT_MIN || word[0] > SYMBOL_COUNT_MAX ||
		    word[1] < SYMBOL_COUNT_MIN || word[2] < SYMBOL_COUNT_MIN ||
		    (word[1] | word[2]) % 8)
			continue;
		*name = '\0';
		reader.survey.symbols = (uintptr_t)&word[2];
		if (ruby_append_symbol(&reader, '+', name) && !strcmp(name, "+"))
			return true;
	}
	return false;
}

static bool is_object_class(uint64_t value)
{
	return value == *rb.object_class;
}

static bool is_its_name(uint64_t value)
{
	char name[sizeof("Object") + 1] = "";

	return ruby_append_string(&reader, value, name, sizeof(name)) && !strcmp(name, "Object");
}

static bool find_field(uint64_t class, bool (*is_wanted)(uint64_t value),
		       struct ruby_class_field *field)
{
	struct ruby_variable variable = { 0 };

	while (is_old_ruby() && ruby_next_variable(&reader, class, &variable)) {
		*field = (struct ruby_class_field){ .variable = variable.id };
		if (is_wanted(variable.value))
			return true;
	}
	for (size_t at = sizeof(struct ruby_object); !is_old_ruby() && at < CLASS_SIZE_MAX;
	     at += 8) {
		*field = (struct ruby_class_field){ .offset = at };
		if (is_wanted(ruby_read_word(&reader, class + at)))
			return true;
	}
	return false;
}

void survey_ruby(void)
{
	const int *version = dlsym(RTLD_DEFAULT, "ruby_api_version");
	struct interpreter interpreter = { 0 };
	struct ruby_survey *survey = &reader.survey;

	survey->version = version ? 100 * version[0] + version[1] : 0;
	reader.layout = ruby_layout_of(survey->version);
	bool has_functions = reader.layout && find_functions();

	dlerror(); // The program must not find our failures there.
	if (!has_functions || !dl_iterate_phdr(find_interpreter, &interpreter))
		return;
	if (survey->version == 302 && *rb.object_class && rb.shape_get_shape_by_id)
		survey->shapes = rb.shape_get_shape_by_id(0);
	uint64_t its_class =
		ruby_read_word(&reader, *rb.object_class + offsetof(struct ruby_object, class));
	bool is_complete = find_context_slot(&interpreter) && find_symbols(&interpreter) &&
			   find_field(*rb.object_class, is_its_name, &survey->class_path) &&
			   find_field(its_class, is_object_class, &survey->attached_object);

	// Release: a handler on another thread that sees this sees the rest.
	__atomic_store_n(&survey->is_complete, is_complete, __ATOMIC_RELEASE);
}
