"""The tests that `make test-arm64` runs. Each part has a guest of its own.

A test that needs a program from conda-forge is skipped there, unless that is Go's compiler or
ARM64_TOOLS has it.
"""


def of(file, tests=None):
    """Some tests of a file in tests/e2e, or all."""
    path = f"tests/e2e/test_{file}.py"
    return [f"{path}::test_{name}" for name in tests.split()] if tests else [path]


PARTS = {
    # CI's part. Nothing here measures wall time, which passes at the host's pace in an idle guest.
    "short": [
        *of("truth", "each_trigger[gcc-perf] attached[dynamic]"),
        *of("inject", "calls_the_function_and_leaves_no_trace[state]"),
        *of("heap", "threads_forks_and_execs"),
    ],
    # Three need Go or clang 22 and build much with them, which is too much for an emulator.
    "unit": ["tests/unit", "-k", "plain and not (binary_test or demangle_test or symbols_test)"],
    "native": [
        *of("stacks_aarch64"),
        *of("wall", "recorded[0] attached[3] recorded_by_a_plain_user_without_perf"),
        *of("attach_agent", "old_and_new_threads_and_children one_trigger_after_the_other"),
        *of("heap", """known_allocations attached threads_forks_and_execs classes
                       mappings_end_and_move_in_parts a_library_that_is_loaded_later
                       a_hooked_library_keeps_its_branches_guarded
                       frees_through_copies_from_before_the_attach"""),
        *of("generated_code", "a_perf_map_names_frameless_code_at_a_reused_address"),
        *of("suite", """each_test_has_its_profile_output_and_figures
                        bad_endings_keep_profiles_and_leave_no_process"""),
        *of("rotation", "files_add_up_to_the_programs_own_account attached"),
        *of("dump", """a_ring_of_mutexes_is_a_deadlock every_kind_of_lock_has_its_holder
                       calls_have_their_files_and_peers"""),
        *of("blame", "every_kind_of_lock_leads_to_its_holder"),
        *of("real_programs", "stacks_are_whole[sqlite3] stacks_are_whole[python3]"),
        *of("record_stacks"),
        *of("truth", "each_trigger kernel_engine static_program attached"),
    ],
    "awkward": of("awkward", "launched"),
    "attach": [*of("awkward", "attached"), *of("awkward_attach"),
               "-k", "not (signals and auto)"],
    "inject": [*of("inject"), "-k", "not redis and not jemalloc and not other_kinds"],
    "runtimes": [
        *of("python", "each_part_is_as_the_script_measured[system-record]"),
        *of("python_heap", "a_leak_is_named_by_line_and_type"),
        *of("ruby", """each_method_has_its_time thread_states_and_markers
                       objects_by_class_across_compaction[3.1-launched]"""),
        *of("node", """a_plain_user_attaches_to_a_node_that_has_no_options
                       regular_expressions_and_webassembly_have_frames[system]"""),
        *of("node_states", "collecting_is_a_state[system-attached]"),
        *of("dotnet", "time_goes_to_named_methods_in_whole_stacks[launch]"),
        *of("other_cpus", """it_is_named_at_once_or_later[x86_64]
                             its_instructions_have_their_costs_jumps_and_callees[x86_64]"""),
    ],
    "compiled": [
        *of("record_go", """goroutines_are_whole_and_named
                            a_signal_handler_is_under_what_it_interrupted
                            work_on_the_runtimes_stack_is_under_its_goroutine
                            the_caller_of_systemstack_is_not_left_out
                            c_code_is_under_the_goroutine_that_called_it
                            a_wait_in_c_code_is_under_its_goroutine"""),
        *of("go", """samples_have_the_labels_of_their_moment
                     parked_goroutines_have_their_wall_time
                     a_dump_shows_a_thousand_leaked_goroutines_as_one
                     allocations_and_the_live_heap"""),
        *of("jvm", """a_split_between_inlined_methods_is_true_under_a_script[system]
                      interpreted_methods_are_named_for_a_plain_user"""),
        *of("jvm_heap", "allocations_and_the_live_heap_are_true[system-launched]"),
        *of("jvm_threads", "waits_for_locks_are_blamed_on_their_holders[system-launched]"),
    ],
    # On a newer kernel, whose pages have 16 KB.
    "16k": [
        *of("truth", "each_trigger[gcc-perf] each_trigger[gcc-timer] attached[dynamic]"),
        *of("attach_agent", "old_and_new_threads_and_children[agent]"),
        *of("heap", "threads_forks_and_execs mappings_end_and_move_in_parts"),
        *of("wall", "recorded[0]"),
    ],
}
