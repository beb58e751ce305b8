/* SPDX-License-Identifier: GPL-2.0 */
/* What the programs for the guest share. */
#ifndef GUEST_EVENTS_H
#define GUEST_EVENTS_H

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define PAGE			4096

/* FP_ARITH_INST_RETIRED.SCALAR_DOUBLE: one event for each turn of fire() */
#define ADDSD			0x01c7

static inline long must(long ret, const char *what)
{
	if (ret < 0)
		err(1, "%s", what);
	return ret;
}

static inline void fire(long n)
{
	while (n--)
		asm volatile("addsd %%xmm15, %%xmm15" : : : "xmm15");
}

static inline long now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC_RAW, &ts);
	return ts.tv_sec * 1000000000L + ts.tv_nsec;
}

static inline int move_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return sched_setaffinity(0, sizeof(set), &set);
}

static inline int write_file(const char *path, const char *text)
{
	int fd = must(open(path, O_WRONLY), path);
	int ret = write(fd, text, strlen(text));

	close(fd);
	return ret;
}

static inline struct perf_event_attr event_attr(int type, long config)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = type,
		.config = config,
		.exclude_kernel = 1,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
	};
}

static inline struct perf_event_attr watchpoint_attr(long address, int size)
{
	struct perf_event_attr attr = event_attr(PERF_TYPE_BREAKPOINT, 0);

	attr.bp_type = HW_BREAKPOINT_W;
	attr.bp_addr = address;
	attr.bp_len = size;
	return attr;
}

static inline int event_open(struct perf_event_attr *attr, int pid, int cpu, int group, long flags)
{
	return syscall(SYS_perf_event_open, attr, pid, cpu, group, flags | PERF_FLAG_FD_CLOEXEC);
}

#endif /* GUEST_EVENTS_H */
