"""What the built agent calls and offers, checked from its machine code.

RINGSIDE_BUILD may name a build for another CPU.
"""

import pytest

from support import BUILD, cpu
from support.call_graph import cpu_of, dynamic_symbols, output_of, reach, tool_for

AGENT = BUILD / "libringside-agent.so"

# All in signal-safety(7), except that pthread_getcpuclockid only reads the thread's descriptor.
SIGNAL_SAFE = {"memcmp", "memcpy", "memmove", "memset", "pthread_self", "pthread_getcpuclockid"}
# Of the runtimes' symbols, only the address is read.
VARIABLES = {"__libc_stack_end", "JLI_Launch", "Py_GetVersion", "ruby_api_version"}

CALLS_THROUGH_POINTERS = {
    "agent_now",  # The vDSO's clock.
    "runtime_before_stack",  # A runtime's library, which has a test of its own.
    "actions_forward",  # The program's own handler, for a signal that is not a sample.
    "next_sigaction",  # libc's sigaction.
}

# What the compiler and its start files bring in or leave out as they see fit.
TOOLCHAIN = set("""
    _ITM_deregisterTMCloneTable _ITM_registerTMCloneTable __cxa_finalize __gmon_start__
    bcmp memchr memcmp memcpy memmove mempcpy memset strchr strcmp strlen strncmp strnlen
""".split())

IMPORTS = set("""
    JLI_Launch __asan_init __environ __errno_location __libc_stack_end __msan_init __register_atfork
    __tsan_init dl_iterate_phdr dladdr1 dlsym environ getauxval getenv memmem on_exit
    pthread_attr_getstacksize pthread_attr_init pthread_getcpuclockid pthread_key_create
    pthread_self pthread_setspecific ruby_api_version sigaddset strcspn strspn strstr
    Py_GetVersion DotNetRuntimeInfo _ZN2v82V810GetVersionEv zend_execute _r_debug strrchr
""".split())

EXPORTS = set("""
    GLIBC_2.34 _Fork __sysv_signal _exit bsd_signal dlclose dlmopen dlopen execl execle execlp execv
    execve execveat execvp execvpe fexecve kill mlockall popen posix_spawn posix_spawnp prctl
    pthread_create pthread_kill pthread_sigmask pthread_sigqueue ptrace ringside_attach
    ringside_attach_thread ringside_call setcontext setrlimit setrlimit64 sigaction sigaltstack
    sigblock sighold sigignore siginterrupt signal signalfd sigprocmask sigqueue sigrelse sigset
    sigsetmask sigtimedwait sigwait sigwaitinfo ssignal swapcontext syscall system sysv_signal
    tgkill thrd_create timer_create mmap mmap64 mprotect pkey_mprotect
    epoll_pwait epoll_wait
""".split())

# On AArch64 the size of a page is asked for, and libc's waits are interposed to resume them.
MORE_IMPORTS = {"x86_64": set(), "aarch64": set("""
    _IO_file_read _IO_file_write getpagesize pthread_setcanceltype sigdelset
""".split())}
MORE_EXPORTS = {"x86_64": set(), "aarch64": set("""
    __poll_chk __ppoll_chk accept accept4 clock_nanosleep msgrcv msgsnd poll
    ppoll pselect read recv recvfrom recvmsg select semop semtimedop send sendto sigsuspend write
    __read_chk __recv_chk __recvfrom_chk connect readv recvmmsg sendmsg writev
    epoll_pwait2 sendfile sendfile64 sendmmsg splice __xpg_sigpause
""".split())}
# There the file is padded, so that it can be mapped with pages of 64 KB.
SIZE_LIMIT = {"x86_64": 68 << 10, "aarch64": 136 << 10}


def imports_of(library):
    """A library that changes another's code asks how that is protected."""
    more = {"getauxval", "getpagesize"} if cpu_of(library) == "aarch64" else set()
    return dynamic_symbols(library, "undefined") - TOOLCHAIN - more


def objections(library, handler):
    reached = reach(library, handler)
    unsafe = reached.imports - SIGNAL_SAFE - VARIABLES
    return unsafe | (reached.indirect_callers - CALLS_THROUGH_POINTERS)


def test_the_handler_reaches_only_signal_safe_functions():
    reached = reach(AGENT, "on_signal").functions
    assert {"writer_claim", "actions_forward", "python_find_state"} <= reached
    assert objections(AGENT, "on_signal") == set()


@pytest.mark.parametrize("flags", [(), ("-fno-plt",)])
@pytest.mark.parametrize("handler, expected", [
    ("through_two_calls", {"malloc"}),
    ("on_a_cold_path", {"perror", "abort"}),
    ("through_a_pointer", {"through_a_pointer"}),
    ("through_dynamic_tls", {"__tls_get_addr" if cpu.NAME == "x86_64" else "through_dynamic_tls"}),
    ("harmless", set()),
])
def test_the_check_finds_unsafe_handlers(build, handler, expected, flags):
    assert objections(build("unsafe_handlers.c", "-shared", "-fPIC", *flags), handler) == expected


def test_imports():
    assert dynamic_symbols(AGENT, "undefined") - TOOLCHAIN == IMPORTS | MORE_IMPORTS[cpu_of(AGENT)]


def test_exports():
    assert dynamic_symbols(AGENT, "defined") == EXPORTS | MORE_EXPORTS[cpu_of(AGENT)]


def test_it_needs_only_libc_and_is_bound_when_loaded():
    lines = output_of("readelf", "--dynamic", AGENT).splitlines()
    needed = {line.split()[-1] for line in lines if "(NEEDED)" in line}
    assert {name for name in needed if not name.startswith("[ld-linux-")} == {"[libc.so.6]"}
    assert any("BIND_NOW" in line for line in lines)


def test_it_is_small(runner, workdir):
    runner.run(tool_for(AGENT, "strip"), "-o", workdir / "stripped.so", AGENT)
    assert (workdir / "stripped.so").stat().st_size < SIZE_LIMIT[cpu_of(AGENT)]


def test_the_heap_library_replaces_no_symbol_and_calls_no_allocator():
    heap = BUILD / "libringside-heap.so"
    assert dynamic_symbols(heap, "defined") == {"ringside_library_load"}
    assert imports_of(heap) == {
        "dl_iterate_phdr", "dlsym", "pthread_self", "program_invocation_short_name", "__progname",
        "PyMem_GetAllocator", "PyMem_SetAllocator", "Py_IsFinalizing", "_Py_IsFinalizing"}


def test_the_java_library_needs_nothing_of_java():
    library = BUILD / "libringside-jvm.so"
    assert dynamic_symbols(library, "defined") == {"ringside_library_load"}
    assert imports_of(library) == {
        "dl_iterate_phdr", "dlopen", "dlsym", "pthread_create", "pthread_detach",
        "pthread_mutex_lock", "pthread_mutex_unlock", "strstr", "usleep"}


def test_the_ruby_library_needs_nothing_of_ruby_and_is_safe_in_the_handler():
    library = BUILD / "libringside-ruby.so"
    assert dynamic_symbols(library, "defined") == {"ringside_library_load"}
    assert dynamic_symbols(library, "undefined") - TOOLCHAIN == {
        "dl_iterate_phdr", "dlerror", "dlsym", "pthread_self"}
    reached = reach(library, "before_stack")
    assert "ruby_describe" in reached.functions
    assert reached.imports <= SIGNAL_SAFE | {"strcmp", "strlen", "strnlen"}
