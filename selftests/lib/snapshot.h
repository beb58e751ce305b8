/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Groups whose PEBS samples have the members' counts. From Lunar Lake on, those
 * are snapshots in the record. Before that, a PMI for each record reads them.
 */
#ifndef PERF_EVENTS_LIB_SNAPSHOT_H
#define PERF_EVENTS_LIB_SNAPSHOT_H

#include "pebs.h"

/* perf's :S. */
static inline struct perf_event_attr reading(struct perf_event_attr attr)
{
	attr.sample_type |= PERF_SAMPLE_READ;
	attr.read_format = PERF_FORMAT_GROUP;
	return attr;
}

static inline struct perf_event_attr reader_attr(enum exact_event event, enum pebs_mode mode)
{
	return reading(pebs_attr(event, mode, PERIOD));
}

static inline struct perf_event_attr enabled(struct perf_event_attr attr)
{
	attr.disabled = 0;
	return attr;
}

static inline struct perf_event_attr disabled(struct perf_event_attr attr)
{
	attr.disabled = 1;
	return attr;
}

static inline int add_member(struct perf_event_attr attr, int leader)
{
	attr.disabled = 0;
	return open_self(&attr, leader);
}

static inline void close_sampler(struct sampler *s)
{
	unmap_ring(&s->ring);
	close(s->fd);
}

static inline struct sample need_sample(struct sampler *s)
{
	struct sample sample;

	errno = 0;
	if (!next_sample(&s->ring, &sample))
		die("too few samples");
	return sample;
}

/* Only with snapshots can a sample that has counts wait in the PEBS buffer. */
static inline bool has_snapshots(void)
{
	struct sampler s = open_sampler(enabled(reader_attr(EXACT_A, PEBS_LARGE)), 0, -1, -1);
	bool waits;

	cause(EXACT_A, PERIOD + PERIOD / 2);
	waits = !drain_ring(&s.ring).samples;
	close_sampler(&s);
	return waits;
}

static inline void require_snapshots(void)
{
	if (!has_snapshots())
		skip_test("PEBS records have no counter snapshots");
}

/* For a test that needs the counts in a sample to be those at its record. */
static inline void require_timely_counts(void)
{
	if (pmi_skid() && !has_snapshots())
		skip_test("the PMI skids, and PEBS records have no counter snapshots");
}

static inline void require_architectural_pebs(void)
{
	if (!has_architectural_pebs())
		skip_test("the CPU has no architectural PEBS");
}

#endif /* PERF_EVENTS_LIB_SNAPSHOT_H */
