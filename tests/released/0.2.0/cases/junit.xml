<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="suite" tests="2" failures="2" errors="0" skipped="0" time="2.517">
    <testcase name="unit" classname="suite" time="0.460">
      <properties>
        <property name="cpu_ns" value="303593000"/>
        <property name="peak_rss_bytes" value="24248320"/>
      </properties>
      <failure type="failed" message="exit status 1"/>
      <system-out>.F..s.
======================================================================
FAIL: test_fails (with_unittest.Known.test_fails) (&#60;subtest&#62;)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/srv/with_unittest.py", line 30, in test_fails
    self.assertEqual(1, 2)
AssertionError: 1 != 2

----------------------------------------------------------------------
Ran 6 tests in 0.385s

FAILED (failures=1, skipped=1)
</system-out>
    </testcase>
    <testcase name="hangs" classname="suite" time="2.051">
      <properties>
        <property name="cpu_ns" value="9294000"/>
        <property name="peak_rss_bytes" value="2121728"/>
      </properties>
      <failure type="timeout" message="still running after 2.00 s">deadlock of 2 threads:
  thread 18481 (diner) waits for mutex forks+0x28, held by thread 18482 (diner)
  thread 18482 (diner) waits for mutex forks, held by thread 18481 (diner)

process 18478 (sh), 1 thread

thread 18478 (sh)
  sleeping, in wait4
    wait4  wait4.c:30
    dash+0xbc40
    dash+0xbec0
    dash+0xd610
    dash+0x64b0
    dash+0x6110
    dash+0x6bc0
    dash+0x4580
    __libc_start_call_main  libc_start_call_main.h:58
    __libc_start_main  libc-start.c:360
    dash+0x4760

process 18479 (sleep), 1 thread

thread 18479 (sleep)
  sleeping, in clock_nanosleep
    clock_nanosleep  clock_nanosleep.c:71
    nanosleep  nanosleep.c:25
    sleep+0x6420
    sleep+0x5f20
    sleep+0x2370
    __libc_start_call_main  libc_start_call_main.h:58
    __libc_start_main  libc-start.c:360
    sleep+0x2600

process 18480 (stuck), 4 threads

thread 18480 (stuck)
  io, in read
  fd 0: pipe:[44495597], also open in process 18479 (sleep)
    __libc_read  read.c:26
    read  read.c:24
    wait_for_go  measure.h:73
    main  stuck.c:223
    __libc_start_call_main  libc_start_call_main.h:58
    __libc_start_main  libc-start.c:360
    _start

thread 18481 (diner)
  lock, in futex: waits for mutex forks+0x28, held by thread 18482 (diner)
    (its stack is below)
thread 18482 (diner)
  lock, in futex: waits for mutex forks, held by thread 18481 (diner)
  the stack of these 2 threads:
    futex_wait  futex-internal.h:146
    __lll_lock_wait  lowlevellock.c:49
    lll_mutex_lock_optimized  pthread_mutex_lock.c:48
    pthread_mutex_lock  pthread_mutex_lock.c:93
    dine  stuck.c:48
    start_thread  pthread_create.c:442
    clone3  clone3.S:81

thread 18483 (bystander)
  sleeping, in pause
    pause  pause.c:29
    stay_idle  stuck.c:132
    start_thread  pthread_create.c:442
    clone3  clone3.S:81
</failure>
      <system-out>ready 18480

ringside: still running after 2.00 s. Its threads then:

deadlock of 2 threads:
  thread 18481 (diner) waits for mutex forks+0x28, held by thread 18482 (diner)
  thread 18482 (diner) waits for mutex forks, held by thread 18481 (diner)

process 18478 (sh), 1 thread

thread 18478 (sh)
  sleeping, in wait4
    wait4  wait4.c:30
    dash+0xbc40
    dash+0xbec0
    dash+0xd610
    dash+0x64b0
    dash+0x6110
    dash+0x6bc0
    dash+0x4580
    __libc_start_call_main  libc_start_call_main.h:58
    __libc_start_main  libc-start.c:360
    dash+0x4760

process 18479 (sleep), 1 thread

thread 18479 (sleep)
  sleeping, in clock_nanosleep
    clock_nanosleep  clock_nanosleep.c:71
    nanosleep  nanosleep.c:25
    sleep+0x6420
    sleep+0x5f20
    sleep+0x2370
    __libc_start_call_main  libc_start_call_main.h:58
    __libc_start_main  libc-start.c:360
    sleep+0x2600

process 18480 (stuck), 4 threads

thread 18480 (stuck)
  io, in read
  fd 0: pipe:[44495597], also open in process 18479 (sleep)
    __libc_read  read.c:26
    read  read.c:24
    wait_for_go  measure.h:73
    main  stuck.c:223
    __libc_start_call_main  libc_start_call_main.h:58
    __libc_start_main  libc-start.c:360
    _start

thread 18481 (diner)
  lock, in futex: waits for mutex forks+0x28, held by thread 18482 (diner)
    (its stack is below)
thread 18482 (diner)
  lock, in futex: waits for mutex forks, held by thread 18481 (diner)
  the stack of these 2 threads:
    futex_wait  futex-internal.h:146
    __lll_lock_wait  lowlevellock.c:49
    lll_mutex_lock_optimized  pthread_mutex_lock.c:48
    pthread_mutex_lock  pthread_mutex_lock.c:93
    dine  stuck.c:48
    start_thread  pthread_create.c:442
    clone3  clone3.S:81

thread 18483 (bystander)
  sleeping, in pause
    pause  pause.c:29
    stay_idle  stuck.c:132
    start_thread  pthread_create.c:442
    clone3  clone3.S:81
</system-out>
    </testcase>
  </testsuite>
  <testsuite name="cases" tests="6" failures="1" errors="0" skipped="1" time="2.517">
    <testcase name="with_unittest.Known.test_allocates" classname="unit" time="0.009">
      <properties>
        <property name="cpu_ns" value="8718994"/>
      </properties>
    </testcase>
    <testcase name="with_unittest.Known.test_fails" classname="unit" time="0.001">
      <properties>
        <property name="cpu_ns" value="757430"/>
      </properties>
      <failure type="failed" message="failed"/>
    </testcase>
    <testcase name="with_unittest.Known.test_long" classname="unit" time="0.123">
      <properties>
        <property name="cpu_ns" value="120224799"/>
      </properties>
    </testcase>
    <testcase name="with_unittest.Known.test_short" classname="unit" time="0.040">
      <properties>
        <property name="cpu_ns" value="40247172"/>
      </properties>
    </testcase>
    <testcase name="with_unittest.Known.test_skips" classname="unit" time="0.000">
      <properties>
        <property name="cpu_ns" value="80410"/>
      </properties>
      <skipped message="skipped"/>
    </testcase>
    <testcase name="with_unittest.Known.test_sleeps" classname="unit" time="0.150">
      <properties>
        <property name="cpu_ns" value="226829"/>
      </properties>
    </testcase>
  </testsuite>
</testsuites>
