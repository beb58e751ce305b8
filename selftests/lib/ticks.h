/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Doing a known amount of work in each timer tick.
 */
#ifndef PERF_EVENTS_LIB_TICKS_H
#define PERF_EVENTS_LIB_TICKS_H

#include "sampling.h"

static inline u64 clock_ns(clockid_t clock)
{
	struct timespec ts;

	clock_gettime(clock, &ts);
	return ts.tv_sec * 1000ULL * MSEC + ts.tv_nsec;
}

static inline long tick_length(void)
{
	struct timespec res;

	if (clock_getres(CLOCK_MONOTONIC_COARSE, &res))
		die("the length of a tick");
	return res.tv_nsec;
}

static inline long ticks_per_second(void)
{
	return (1000 * MSEC + tick_length() / 2) / tick_length();
}

static inline void spin_until_tick(void)
{
	u64 before = clock_ns(CLOCK_MONOTONIC_COARSE);

	for (long round = 0; clock_ns(CLOCK_MONOTONIC_COARSE) == before; round++) {
		check_bound(round, 40 * TICK_TIMEOUT / USEC, "the wait for a tick");
		spin(USEC);
	}
}

/* Stay on the CPU until no tick is due for @ns. */
static inline void keep_clear_of_tick(long ns)
{
	if (tick_length() - (long)(clock_ns(CLOCK_MONOTONIC) % tick_length()) < ns)
		spin_until_tick();
}

/*
 * Return just after a tick that has found the caller running. Ticks come at
 * multiples of their length, so it can sleep through most of the wait.
 */
static inline void pass_tick(void)
{
	long tick = tick_length();
	long left = tick - clock_ns(CLOCK_MONOTONIC) % tick - 30 * USEC;

	if (left > 0)
		sleep_for(left);
	spin_until_tick();
}

#endif /* PERF_EVENTS_LIB_TICKS_H */
