/* Generates x86-64 code with no unwind tables and a junk frame pointer, which spins
 * and then calls back into C. It must return the number written into it. */
#include "tests/programs/awkward/awkward.h"

static const unsigned char template[] = {
	0x55,                         /* push %rbp */
	0xbd, 0x08, 0x00, 0x00, 0x10, /* mov $0x10000008, %ebp */
	0xb9, 0x00, 0x00, 0x40, 0x00, /* mov $0x400000, %ecx */
	0xff, 0xc9, 0x75, 0xfc,       /* 1: dec %ecx; jnz 1b */
	0xff, 0xd7,                   /* call *%rdi */
	0xb8, 0x00, 0x00, 0x00, 0x00, /* mov $number, %eax */
	0x5d, 0xc3,                   /* pop %rbp; ret */
};
enum {
	NUMBER_AT = 18
};

static void call_back(void)
{
	marked_work(WORK_US / 50);
}

int main(void)
{
	for (int number = 0; number < 50; number++) {
		char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				  -1, 0);
		if (code == MAP_FAILED)
			err(1, "mmap");
		memcpy(code, template, sizeof template);
		memcpy(code + NUMBER_AT, &number, sizeof number);
		if (mprotect(code, 4096, PROT_READ | PROT_EXEC))
			err(1, "mprotect");
		if (((int (*)(void (*)(void)))code)(call_back) != number)
			errx(1, "wrong result");
		munmap(code, 4096);
	}
	puts("ok");
}
