// The agent's state and its internal functions. It lives in somebody else's process, so it never
// allocates, waits, starts a thread or keeps a descriptor, and it leaves errno alone.
//
// Unless marked otherwise, everything here may be called from a signal handler.
#pragma once

#include "agent/link.h"
#include "common/wire/meeting.h"
#include "common/wire/records.h"
#include "common/wire/syscall_x86_64.h"

#include <signal.h>
#include <ucontext.h>

#define SYSCALL_NUMBERS 512
#define MAIN_STACK_SURE (128u << 20) // The kernel maps nothing else this close to the main stack.

extern void *__libc_stack_end; // NOLINT(bugprone-reserved-identifier)
extern const int ruby_api_version[] __attribute__((weak, visibility("default"))); // Only in Ruby.

// The connection to the collector. It sits in a page that the kernel zeroes in every forked child,
// so that not even a raw clone() can write into its parent's rings.
struct link {
	struct shared_header *_Atomic shared; // NULL when there is no collector.
	struct shared_header *mapping;        // Stays, for a later collector's rings to replace.
	size_t mapping_size;
	uint32_t ring_count;
	enum trigger trigger;
	atomic_flag claimed[RINGS_MAX];
};

struct agent {
	struct agent_settings settings;
	struct link *link;
	int signal; // The one that samples arrive by; zero while the agent has none.
	int pid;    // Differs from getpid() in a vfork child, which shares this memory.
	int (*clock)(clockid_t clock, struct timespec *time);
	clockid_t clock_id;
	bool is_confined;                // The program added a seccomp filter,
	bool forbidden[SYSCALL_NUMBERS]; // which may punish these.
	bool program_uses_perf;
	bool is_attached;      // Started, or started again, by attach.c.
	bool may_lose_handler; // See retreats.c.
};

// A thread's signal stack and what must outlive the thread. Reused, never unmapped.
struct thread_block {
	uint8_t signal_stack[SIGNAL_STACK_SIZE - 128];
	struct thread_block *next_retired;
	void *(*routine)(void *argument);
	void *argument;
	size_t stack_size;
	uint64_t proxy_excludes;
	int pid, tid, timer;
};

struct thread {
	struct thread_block *block; // NULL in a thread that we did not see start.
	uintptr_t stack_low, stack_high;
	int tid;
	int timer; // The kernel's id plus one; zero for none.
	bool is_timer_slow;
	uint32_t skipped_periods;     // By its timer, as the collector asked.
	atomic_bool is_owed_signal;   // See pthread_kill().
	bool is_parked, is_excursing; // See masks.c.
	uint64_t proxy_excludes;      // See masks.c.
	stack_t pretended_stack;      // See signal_stacks.c.
};

extern struct agent agent;
extern __thread struct thread this_thread;

// The agent's own system calls: those that the program's filter forbids fail without being made.
long agent_syscall6(long number, long a, long b, long c, long d, long e, long f);
#define agent_syscall(...) agent_syscall6(SYSCALL_WORDS(__VA_ARGS__, 0, 0, 0, 0, 0, 0))

static inline struct shared_header *agent_shared(void)
{
	return agent.link ? agent.link->shared : NULL;
}

// start.c
bool agent_owns_process(void);
void agent_retreat(enum retreat reason);
bool agent_is_detached(void); // The attach has ended, and the program goes on without us.
bool agent_has_room(void);
bool agent_map_link(void);
void agent_follow_forks(void); // Not from a signal handler.
bool read_field(const char **text, uint64_t *value);
bool read_settings(const char **text, struct agent_settings *settings);

// api.c
void api_start(bool is_forked); // After a meeting. From a signal handler only if `is_forked`.
void api_before_meeting_in_child(void);
size_t api_before_stack(bool is_sample, uintptr_t sp); // The most that is worth copying.
void api_before_dlopen(const char *path);              // Not from a signal handler.
void api_offer_to_later_libraries(void); // For an injected agent; not from a signal handler.

// attach_imports_x86_64.c; not from a signal handler.
void patch_imports(void);

// meeting.c. Makes the rings and hands them over with the perf event, if `event` is not negative.
bool meeting_greet(enum trigger trigger, int event, int forked_from);
bool meeting_collector_lives(void);
void meeting_shrink_heap_table(uint64_t size); // As far as its contents allow.
void meeting_respect_address_limit(void);

// clock.c
void clock_find(void);
int64_t agent_now(void);

// writer.c: a record is claimed, appended to, and then published or abandoned.
struct writer {
	struct ring ring;
	atomic_flag *claim;
	uint64_t start, end;
	int64_t time;
};

bool writer_claim(struct writer *writer, size_t fixed_size, size_t extra_size);
bool writer_has_spare_room(void); // More than RING_RESERVE, in some ring.
void writer_append(struct writer *writer, const void *bytes, size_t size);
void writer_append_text(struct writer *writer, const char *text); // Nothing for NULL.
void writer_publish(struct writer *writer, unsigned type, struct record *fixed, size_t fixed_size);
int thread_id(void);
bool write_record(unsigned type, struct record *record, size_t size);
void write_cpu_time(enum record_type type, clockid_t clock);
void write_file(enum record_type type, const char *path); // Its first MAPS_TEXT_MAX bytes.
void write_maps(void);
void writer_keep_one_ring(void);

// trigger.c
int trigger_open_event(void);
void trigger_start_event(int event);
bool trigger_start_timer(void);
int trigger_start_timer_on(int tid); // The timer's id, or negative.
bool trigger_pause(void);            // Whether this thread is now sure to get no sample.
void trigger_resume(void);
bool trigger_nudge(pthread_t thread); // Sends it a sample of no weight.
bool trigger_is_sample(const siginfo_t *info);
int64_t trigger_weigh(const siginfo_t *info); // Zero for a sample that should not be taken.

// sample_x86_64.c
void on_signal(int signal, siginfo_t *info, void *context);
bool write_call(unsigned type, struct call_record *record, size_t size,
		const struct call_frame *frame, const char *text);

// stand_ins/actions.c
bool actions_take_signal(int signal);
void actions_adopt_handlers(bool may_have_signal_stack);
// Whether what arrived is the program's own signal, or else stands for one and is made into it.
bool actions_is_for_program(siginfo_t *info);
void actions_forward(siginfo_t *info, ucontext_t *context);
void actions_note_signal_stack(bool is_tight);
// Whether the program's handler for faults blocks these signals, and ours for want of room.
bool actions_fault_handler_blocks(uint64_t signals);
// From now on samples run on each thread's own stack. Fails where that may have no room.
bool actions_shun_signal_stacks(void);
bool actions_program_handles(void);
bool actions_program_ignores(void);
void actions_ignore(bool ignore);
int actions_change(int signal, const struct sigaction *action, struct sigaction *old);

// stand_ins/masks.c. A mask is the kernel's: one word.
static inline uint64_t signal_bit(int signal)
{
	return signal ? UINT64_C(1) << (signal - 1) : 0;
}

static inline uint64_t *mask_of(const sigset_t *set)
{
	return (uint64_t *)set->__val;
}

#define PROXY_SIGNAL SIGSTKFLT

uint64_t masks_to_real(uint64_t wanted);
uint64_t masks_to_program(uint64_t real);
uint64_t masks_real(int how, uint64_t mask); // Returns the real mask as it was.
long masks_change(int how, const uint64_t *mask, uint64_t *old);
bool masks_drop_waiting_sample(void); // Whether a genuine signal is waiting.
void masks_park(const siginfo_t *info, ucontext_t *context);
void masks_unpark(ucontext_t *context); // NULL outside our handler.

// stand_ins/signal_frame_x86_64.c
bool signal_frame_switched_stacks(const ucontext_t *context);
// Our handler's return then enters `handler`, with `mask` set and
// on the interrupted stack, just as if the kernel had called it there.
void signal_frame_move(ucontext_t *context, const siginfo_t *info, void *handler, uint64_t mask);

// stand_ins/signal_stacks.c
bool signal_stacks_is_programs(const stack_t *stack);
bool signal_stacks_install(void);
long signal_stacks_change(const stack_t *stack, stack_t *old);

// stand_ins/threads.c; not from a signal handler.
bool threads_prepare(void);
bool threads_adopt_main(void);
void threads_shelter_main(void); // Gives a borrowed main thread a signal stack.
void threads_after_fork(void);

// stand_ins/confinement_x86_64.c
void confinement_note(long number, const long *arguments);
