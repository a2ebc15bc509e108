#!/bin/sh
# commands.sh RELEASE ALLOCATES: command lines and exit statuses from the docs of release 0.2.0.
# RELEASE is the folder of its stored files, and ALLOCATES is built from tests/programs.
set -eu
stored=$1 allocates=$2

# gives STATUS ARGUMENT...
gives() {
	expected=$1 status=0
	shift
	ringside "$@" >out 2>err || status=$?
	if [ "$status" != "$expected" ]; then
		echo "ringside $*: status $status, and not $expected" | cat - err >&2
		exit 1
	fi
}

# says REGEX: about the last command's output.
says() {
	grep -Eq "$1" out || { echo "no '$1' in:" | cat - out >&2 && exit 1; }
}

gives 7 record -o run.pb.zst --max-overhead none --keep-arguments -- sh -c 'exit 7'
gives 143 record -o run.pb.zst --duration 10s -- sh -c 'kill $$'
gives 127 record -- ./missing
gives 126 record -- "$stored/contents.txt"
gives 125 record -e no-such-event -- true
gives 2 attach --name '('

gives 0 dump $$ --no-children --json
says "\"process_id\": $$"
gives 2 dump

gives 0 annotate "$stored/agent.pb.zst" compute --binary "$stored/agent.elf" --whole -n 1
says 'compute'
gives 2 annotate "$stored/agent.pb.zst" compute --binary "$allocates"
for extension in llvm-sample afdo fdata; do
	gives 0 convert "$stored/agent.pb.zst" --binary "$stored/agent.elf" -o "app.$extension"
	grep -q heavy "app.$extension"
done
gives 0 convert "$stored/go.pb.zst" -o default.pgo
gives 0 top default.pgo
says 'main\.burn'

gives 0 locks "$stored/locks.pb.zst" -n 1 --stacks-each 1
says 'ledger'
gives 0 tree "$stored/locks.pb.zst" --type lock_blame --label lock=ledger
says 'keep_long'
gives 0 top "$stored/locks.pb.zst" --type wake_blame --by waiter
gives 0 top "$stored/counters.pb.zst" --type cycles --sort total
gives 0 top "$stored/events.pb.zst" --type page-faults
gives 0 top "$stored/go.pb.zst" --type wall --label state=awaiting --by 'wait reason'
says 'sleep'
gives 0 top "$stored/services" --by unit,'process name' --label container=0123456789ab
says 'steady'
gives 0 top "$stored/services" --by time,unit --interval 500ms
says 'shop\.service'
gives 0 top "$stored/cases" --by test --label 'test program=unit'
says 'with_unittest\.Known\.test_long'
gives 2 top missing.pb.zst

printf 'heap\t%s 100 65536\n' "$allocates" >old.txt
printf 'heap\t%s 200 65536\n' "$allocates" >new.txt
gives 0 suite --dir old --list old.txt --mode alloc --alloc-interval 1 --no-cases
gives 0 suite --dir new --list new.txt --mode alloc --alloc-interval 1 --no-cases
echo false | gives 1 suite --dir failed --list -
gives 0 diff old new --type alloc_space
gives 1 diff old new --type alloc_space --fail-above 10% --markdown
gives 0 diff new old --type alloc_space --fail-above 10%
gives 3 diff "$stored/agent.pb.zst" "$stored/agent.pb.zst" --fail-above 1%
gives 0 diff "$stored/agent.pb.zst" "$stored/agent.pb.zst" --fail-above 1% --allow-undecided
gives 2 diff "$stored/agent.pb.zst" "$stored/unfinished.pb.zst" --fail-above 10%

gives 0 compare --lists new.txt old.txt --type alloc_space --fail-above 3% --test-above 25% --json
says '"gate": "passed"'
gives 1 compare true false --fail-above 3% --prepare true --timeout 1m
gives 3 compare true true --fail-above 3% --budget 1ms --markdown -o speed.html
gives 0 compare true true --fail-above 3% --budget 1ms --allow-undecided
gives 2 compare false true --fail-above 3%

echo 'all as documented'
