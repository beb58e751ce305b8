/* SPDX-License-Identifier: GPL-2.0 */
/* The guest's clocks, settings and threads. An instruction takes exactly a nanosecond. */
#ifndef SWEEP_MACHINE_H
#define SWEEP_MACHINE_H

#include <linux/futex.h>
#include <stdalign.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <x86intrin.h>

#include "../cores.h"

#define SECOND		1000000000L
#define INSTRUCTIONS	0x00c0

/* The most instructions between aiming and arriving; longer than any operation on that CPU */
#define LEAD	(is_amd ? 80000 : 60000)

/* No trial starts this close to a tick. */
#define TICK_ROOM	400000

#define barrier()	__atomic_signal_fence(__ATOMIC_SEQ_CST)
#define load(x)		__atomic_load_n(&(x), __ATOMIC_ACQUIRE)
#define store(x, value)	__atomic_store_n(&(x), value, __ATOMIC_RELEASE)

static long skid;	/* instructions between an overflow and its PMI */
static long shadow;	/* events between an overflow and its PEBS record */
static long tick_length;

/* Run @n instructions, plus a constant few. A block of NOPs costs the emulator next to nothing. */
static inline void delay(long n)
{
	unsigned long length = MAX(n, 0), blocks = length / 128, rest = length % 128 + 1;

	asm volatile("	test	%0, %0\n"
		     "	jz	2f\n"
		     "1:	.fill	126, 1, 0x90\n"
		     "	dec	%0\n"
		     "	jnz	1b\n"
		     "2:	loop	2b\n"
		     : "+r" (blocks), "+c" (rest) : : "cc", "memory");
}

static long clock_ns(clockid_t clock)
{
	struct timespec ts;

	clock_gettime(clock, &ts);
	return ts.tv_sec * SECOND + ts.tv_nsec;
}

static long last_tick(void)
{
	return clock_ns(CLOCK_MONOTONIC_COARSE);
}

/* With skew_tick=1, CPU 1 ticks a quarter of a tick after CPU 0. */
static long time_to_tick(int cpu)
{
	return tick_length - (clock_ns(CLOCK_MONOTONIC) - cpu * tick_length / 4) % tick_length;
}

/* Sleep through a tick that is near, which also gives the kernel's threads their turn. */
static void avoid_ticks(void)
{
	long left = MIN(time_to_tick(0), time_to_tick(1));

	if (left < TICK_ROOM)
		usleep(left / 1000 + 50);
}

static void spin_past_tick(void)
{
	delay(time_to_tick(0) + 1000);
}

/* Zero cancels the timer. */
static void set_timer(int fd, long ns)
{
	struct itimerspec when = { .it_value.tv_nsec = ns };

	must(timerfd_settime(fd, 0, &when, NULL), "timerfd_settime");
}

static void set_sysctl(const char *name, const char *value)
{
	char path[80];

	snprintf(path, sizeof(path), "/proc/sys/kernel/%s", name);
	must(write_file(path, value), path);
}

/* Let every sample throttle its event, or none. The kernel is not to adjust the rate. */
static void set_throttling(bool always)
{
	set_sysctl("perf_cpu_time_max_percent", "25");
	set_sysctl("perf_event_max_sample_rate", always ? "1" : "10000000");
	set_sysctl("perf_cpu_time_max_percent", "0");
}

/* Zero is the ordinary class; the others are real-time. */
static void set_priority(int priority)
{
	struct sched_param param = { .sched_priority = priority };

	must(sched_setscheduler(0, priority ? SCHED_FIFO : SCHED_OTHER, &param), "set priority");
}

/* The C library's threads would bury the kernel's fork and exit under their own set-up. */
struct thread {
	int tid;

	alignas(16) char stack[16384];
};

static void start_thread(struct thread *thread, int (*function)(void *))
{
	int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
		    CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;

	must(clone(function, thread->stack + sizeof(thread->stack), flags, NULL, &thread->tid,
		   NULL, &thread->tid), "clone");
}

static void join_thread(struct thread *thread)
{
	int tid = load(thread->tid);

	if (tid)
		syscall(SYS_futex, &thread->tid, FUTEX_WAIT, tid, NULL);
}

/* An intruder's thread and timer */
static struct thread helper;
static int timer;

static void open_timer(void)
{
	timer = must(timerfd_create(CLOCK_MONOTONIC, 0), "timerfd_create");
}

static long setting(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		errx(1, "%s is not set: this program is for the guest of `make sweep`", name);
	return atol(value);
}

static long time_of_delay(long n)
{
	long start = __rdtsc();

	delay(n);
	return __rdtsc() - start;
}

static void set_up_machine(void)
{
	struct timespec tick;

	find_cores();
	skid = setting("PERF_TEST_SKID");
	shadow = setting("PERF_TEST_PEBS_SHADOW");
	must(clock_getres(CLOCK_MONOTONIC_COARSE, &tick), "clock_getres");
	tick_length = tick.tv_nsec;

	for (int tries = 0; labs(time_of_delay(11000) - time_of_delay(1000) - 10000) > 8; tries++) {
		if (tries == 100)
			errx(1, "the TSC does not count instructions");
	}
	set_sysctl("sched_rt_runtime_us", "-1");
}

#endif /* SWEEP_MACHINE_H */
