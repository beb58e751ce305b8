/* SPDX-License-Identifier: GPL-2.0 */
/*
 * PEBS modes and RDPMC for the exact events of x86 CPUs.
 *
 * This builds anywhere. A test calls require_exact_events() or require_pebs()
 * first, which skip it on other machines.
 */
#ifndef PERF_EVENTS_LIB_X86_H
#define PERF_EVENTS_LIB_X86_H

#include "exact.h"

enum pebs_mode {
	PEBS_PLAIN,	/* no PEBS: an interrupt takes each sample */
	PEBS_LARGE,	/* auto-reload, many records an interrupt: perf record -c N -e ev:pp */
	PEBS_RELOAD,	/* auto-reload, an interrupt for each record: the same with -g */
	PEBS_SINGLE,	/* the interrupt reloads the counter: wakeup_events, or -F */
};

#ifdef __x86_64__

/* Of Intel's architectural PMU. It is 0 on AMD. */
static inline int perfmon_version(void)
{
	unsigned int eax, ebx, ecx, edx;

	return __get_cpuid(0xa, &eax, &ebx, &ecx, &edx) ? eax & 0xff : 0;
}

/* Does one write start or stop all counters? Both vendors added that in their version 2. */
static inline bool has_global_control(void)
{
	unsigned int eax, ebx, ecx, edx;

	if (core_kind() == CORE_AMD)
		return __get_cpuid(0x80000022, &eax, &ebx, &ecx, &edx) && eax & 1;
	return perfmon_version() >= 2;
}

static inline bool has_architectural_lbr(void)
{
	unsigned int eax, ebx, ecx, edx;

	return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && edx & 1 << 19;
}

static inline u64 rdpmc(u32 counter)
{
	u32 low, high;

	asm volatile("rdpmc" : "=a" (low), "=d" (high) : "c" (counter));
	return (u64)high << 32 | low;
}

#else /* !__x86_64__ */

static inline int perfmon_version(void)
{
	skip_test("needs x86-64");
}

static inline bool has_global_control(void)
{
	return true;
}

static inline bool has_architectural_lbr(void)
{
	return false;
}

static inline u64 rdpmc(u32 counter)
{
	skip_test("needs x86-64");
}

#endif /* __x86_64__ */

/* EAX of a subleaf of the CPUID leaf that extends the PMU, or 0 if this core lacks it. */
static inline u32 perfmon_subleaf(int subleaf)
{
	unsigned int eax = 0;

#ifdef __x86_64__
	unsigned int ebx, ecx, edx;

	if (!__get_cpuid_count(0x23, 0, &eax, &ebx, &ecx, &edx) || !(eax & 1 << subleaf))
		return 0;
	__get_cpuid_count(0x23, subleaf, &eax, &ebx, &ecx, &edx);
#endif
	return eax;
}

static inline bool has_architectural_pebs(void)
{
	/* That subleaf lists its counters. */
	return perfmon_subleaf(5);
}

static inline bool is_amd(void)
{
	return core_kind() == CORE_AMD;
}

static inline bool is_intel(void)
{
	return core_kind() != CORE_OTHER && !is_amd();
}

/* An event may open as precise and yet write no record. */
static inline bool pebs_records(const struct exact_set *set)
{
	struct perf_event_attr attr = user_raw_attr(set->event[EXACT_A].config);
	struct ring ring;
	u64 samples;
	int fd;

	attr.precise_ip = 2;
	attr.sample_period = 100;
	fd = try_open_event(&attr, 0, -1, -1, 0);
	if (fd < 0)
		skip_test("the PMU has no PEBS: %m");
	ring = map_ring(fd, 1);
	/* A context switch in the shadow of the first overflow would lose its record. */
	run_insn(set->event[EXACT_A].insn, 2 * (attr.sample_period + pebs_shadow()));
	disable_event(fd);
	samples = drain_ring(&ring).samples;
	unmap_ring(&ring);
	close(fd);
	return samples;
}

/* This may choose other exact events than require_exact_events() has. */
static inline void require_pebs(void)
{
	require_exact_events();
	while (!exact_choice.is_precise && !pebs_records(exact_choice.set)) {
		errno = 0;
		if (exact_choice.is_used)
			die("%s() after the use of an exact event", __func__);
		if (!try_choose_exact_set(exact_choice.set + 1))
			skip_test("PEBS records none of the exact events");
	}
	exact_choice.is_precise = true;
}

static inline void require_mode(enum pebs_mode mode)
{
	if (mode == PEBS_PLAIN)
		require_exact_events();
	else
		require_pebs();
}

/* A disabled sampling event. More sample_type bits can turn PEBS_LARGE into PEBS_RELOAD. */
static inline struct perf_event_attr pebs_attr(enum exact_event event, enum pebs_mode mode,
					       u64 period)
{
	struct perf_event_attr attr;

	require_mode(mode);
	attr = exact_attr(event);
	attr.disabled = 1;
	attr.sample_period = period;
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD;
	if (mode != PEBS_PLAIN)
		attr.precise_ip = 2;
	if (mode == PEBS_RELOAD)
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (mode == PEBS_SINGLE)
		attr.wakeup_events = 1;
	return attr;
}

/* The most events of fire() that pass between an overflow and its interrupt. */
static inline long skid_events(void)
{
	return (pmi_skid() + FIRE_INSNS - 1) / FIRE_INSNS;
}

/*
 * The loop that <linux/perf_event.h> documents, sign extension included.
 * Returns false if the page offers no counter; *@count is then its offset.
 */
static inline bool try_rdpmc_count(const struct ring *ring, s64 *count)
{
	const struct perf_event_mmap_page *page = ring->page;
	u32 seq, index;
	long tries = 0;

	do {
		check_bound(tries++, 100000, "the read of the user page");
		seq = __atomic_load_n(&page->lock, __ATOMIC_RELAXED);
		__atomic_signal_fence(__ATOMIC_SEQ_CST);

		index = page->cap_user_rdpmc ? page->index : 0;
		*count = page->offset;
		if (index) {
			int shift = 64 - page->pmc_width;

			*count += (s64)(rdpmc(index - 1) << shift) >> shift;
		}

		__atomic_signal_fence(__ATOMIC_SEQ_CST);
	} while (__atomic_load_n(&page->lock, __ATOMIC_RELAXED) != seq);

	return index;
}

static inline s64 rdpmc_count(const struct ring *ring)
{
	s64 count;

	if (!ring->page->cap_user_rdpmc)
		skip_test("the kernel doesn't offer RDPMC for the event");
	if (!try_rdpmc_count(ring, &count)) {
		errno = 0;
		die("RDPMC of an event that has no counter");
	}
	return count;
}

#endif /* PERF_EVENTS_LIB_X86_H */
