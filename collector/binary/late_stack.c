#include "collector/binary/late_stack.h"

#include "collector/binary/contents.h"

#include <pthread.h>

struct late_stack {
	size_t count;
	struct frame frames[];
};

// Guards the state of every late stack.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t settled = PTHREAD_COND_INITIALIZER;

struct binary *late_stack_create(void)
{
	return binary_create(BINARY_LATE, "");
}

static void destroy(void *data)
{
	struct late_stack *stack = data;

	for (size_t i = 0; i < stack->count; i++)
		binary_unref(stack->frames[i].binary);
	free(stack);
}

void late_stack_settle(struct binary *binary, const struct frame *frames, size_t count)
{
	struct late_stack *stack = xcalloc(1, sizeof(*stack) + count * sizeof(*frames));

	stack->count = count;
	for (size_t i = 0; i < count; i++)
		stack->frames[i] = (struct frame){ binary_ref(frames[i].binary), frames[i].offset };
	pthread_mutex_lock(&lock);
	*binary_state(binary, BINARY_NAMER) = (struct binary_state){ stack, destroy };
	pthread_mutex_unlock(&lock);
	pthread_cond_broadcast(&settled);
}

size_t late_stack_frames(struct binary *binary, const struct frame **frames)
{
	const struct late_stack *stack;

	pthread_mutex_lock(&lock);
	while (!(stack = binary_state(binary, BINARY_NAMER)->data))
		pthread_cond_wait(&settled, &lock);
	pthread_mutex_unlock(&lock);
	*frames = stack->frames;
	return stack->count;
}
