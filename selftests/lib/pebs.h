/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the PEBS tests share: sampling events with a ring, and their bounds.
 */
#ifndef PERF_EVENTS_LIB_PEBS_H
#define PERF_EVENTS_LIB_PEBS_H

#include "x86.h"

#define PERIOD		1000
/* A period that no test reaches. */
#define LONG_PERIOD	100000

struct sampler {
	int fd;
	struct ring ring;
};

/* Any context switch drains the PEBS buffer, so keep other tasks away. */
static inline void sampler_setup(enum pebs_mode mode)
{
	require_mode(mode);
	pin_to_cpu(0);
	keep_cpu();
}

static inline void pebs_setup(void)
{
	sampler_setup(PEBS_LARGE);
}

static inline struct sampler open_sampler(struct perf_event_attr attr, pid_t pid, int cpu,
					  int group)
{
	struct sampler s;

	s.fd = open_event(&attr, pid, cpu, group);
	s.ring = map_ring(s.fd, 4);
	return s;
}

/* An enabled event of the calling thread. */
static inline struct sampler start_sampler(enum exact_event event, enum pebs_mode mode,
					   u64 period)
{
	struct sampler s = open_sampler(pebs_attr(event, mode, period), 0, -1, -1);

	enable_event(s.fd);
	return s;
}

/* Retire @n instructions, and a constant number more. */
static inline void delay(long n)
{
#ifdef __x86_64__
	asm volatile("	shr	%0\n"
		     "	jnc	1f\n"
		     "	nop\n"
		     "1:	dec	%0\n"
		     "	jns	1b\n" : "+r" (n) : : "cc");
#endif
}

/* Run until any PMI that is on its way has arrived. */
static inline void await_pmi(void)
{
	for (long i = pmi_skid(); i > 0; i--)
		asm volatile("");
}

/* fire(), slowly enough that each PMI arrives well before the next overflow. */
static inline void cause(enum exact_event event, long n)
{
	for (; n > 0; n -= PERIOD / 10) {
		fire(event, n < PERIOD / 10 ? n : PERIOD / 10);
		await_pmi();
	}
}

/*
 * The claim that an event which samples each @period has counted @n. The
 * hardware drops the events between an overflow and its record.
 */
static inline void check_count_at(const char *place, const char *what, s64 got, long n,
				  long period)
{
	check_range(place, what, got, n - n / period * pebs_shadow(), n);
}

#define expect_count(...)	check_count_at(HERE, __VA_ARGS__)

/* Does a record name all counters that have overflowed, as before PEBS format 3? */
static inline bool records_collide(void)
{
	return pmu_is("haswell") || pmu_is("broadwell");
}

/* For a test in which two PEBS events overflow at one instruction. */
static inline void require_shared_records(void)
{
	if (records_collide())
		skip_test("the driver drops a record that two events share");
}

#endif /* PERF_EVENTS_LIB_PEBS_H */
