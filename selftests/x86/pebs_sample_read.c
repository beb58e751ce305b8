// SPDX-License-Identifier: GPL-2.0
/*
 * The counts in a PEBS sample are those at the time of the sample.
 */
#include "../lib/pebs.h"

FIXTURE(sample) {
};

FIXTURE_VARIANT(sample) {
	enum pebs_mode mode;
	const char *name;
};

/* PERF_SAMPLE_READ rules out large PEBS, unless the records hold the counts. */
PERF_VARIANT_ADD(sample, plain, PEBS_PLAIN);
PERF_VARIANT_ADD(sample, reload, PEBS_RELOAD);
PERF_VARIANT_ADD(sample, single, PEBS_SINGLE);

FIXTURE_SETUP(sample)
{
	begin_test(_metadata, variant->name);
	sampler_setup(variant->mode);
}

FIXTURE_TEARDOWN(sample)
{
}

static struct sampler open_leader(enum pebs_mode mode, u64 period, u64 read_format)
{
	struct perf_event_attr attr = pebs_attr(EXACT_A, mode, period);

	attr.sample_type |= PERF_SAMPLE_READ;
	attr.read_format = read_format;
	return open_sampler(attr, 0, -1, -1);
}

static void add_sibling(const struct sampler *leader, struct perf_event_attr attr)
{
	attr.disabled = 0;
	open_self(&attr, leader->fd);
}

/* The claim that @got is the count at sample @nr, of a workload that cause() ran. */
static void expect_count_at(const char *what, s64 got, long nr)
{
	long late = skid_events() < PERIOD / 10 ? skid_events() : PERIOD / 10;

	EXPECT_BETWEEN(what, got, nr * PERIOD, nr * PERIOD + late);
}

TEST_F(sample, own_count_is_current)
{
	struct sampler s = open_leader(variant->mode, PERIOD, 0);
	struct sample sample;

	enable_event(s.fd);
	cause(EXACT_A, 3500);
	disable_event(s.fd);

	for (int nr = 1; nr <= 3; nr++) {
		ASSERT_TRUE(next_sample(&s.ring, &sample));
		expect_count_at("the event's count in its sample", sample.read.count, nr);
	}
}

/* Each sample must show the same for the leader as for member 1, which only counts. */
static long expect_equal_members(struct sampler *s, long period)
{
	struct sample sample;
	long nr = 0;

	for (; next_sample(&s->ring, &sample); nr++) {
		s64 right = sample.read.member[1].count;

		expect_count("the leader's count in its sample", sample.read.count, right, period);
	}
	return nr;
}

TEST_F(sample, leader_agrees_with_its_sibling)
{
	struct sampler s = open_leader(variant->mode, PERIOD, PERF_FORMAT_GROUP);

	add_sibling(&s, exact_attr(EXACT_A));
	enable_event(s.fd);
	cause(EXACT_A, 3500);
	disable_event(s.fd);

	EXPECT_VALUE("samples", expect_equal_members(&s, PERIOD), 3);
}

/* If PMIs skid, an auto-reload event has several records by the time that one arrives. */
TEST_F(sample, leader_agrees_with_its_sibling_in_a_burst)
{
	struct sampler s = open_leader(variant->mode, PERIOD / 4, PERF_FORMAT_GROUP);

	add_sibling(&s, exact_attr(EXACT_A));
	enable_event(s.fd);
	fire(EXACT_A, 1100);
	await_pmi();
	disable_event(s.fd);

	EXPECT_AT_LEAST("samples", expect_equal_members(&s, PERIOD / 4), 1);
}

/* The sibling has been reloaded too, by the time that the leader's sample reads it. */
TEST_F(sample, reloaded_sibling_is_current)
{
	struct sample sample;
	struct sampler s;

	require_pebs();
	if (variant->mode != PEBS_PLAIN)
		require_shared_records();

	s = open_leader(variant->mode, PERIOD, PERF_FORMAT_GROUP);
	add_sibling(&s, pebs_attr(EXACT_A, PEBS_LARGE, PERIOD));
	enable_event(s.fd);
	cause(EXACT_A, 3500);
	disable_event(s.fd);

	for (int nr = 1; nr <= 3; nr++) {
		ASSERT_TRUE(next_sample(&s.ring, &sample));
		EXPECT_BETWEEN("the PEBS sibling's count in the sample",
			       sample.read.member[1].count,
			       nr * (PERIOD - pebs_shadow()), nr * PERIOD + skid_events());
	}
}

/*
 * The PMI handler stops the PMU, and reading an auto-reload member must not
 * start it again: the members on either side of it would then disagree.
 */
TEST_F(sample, pmu_stays_stopped_while_the_group_is_read)
{
	struct sample sample;
	struct sampler s;

	require_pebs();
	s = open_leader(variant->mode, PERIOD, PERF_FORMAT_GROUP);
	add_sibling(&s, hw_attr(PERF_COUNT_HW_INSTRUCTIONS));
	add_sibling(&s, pebs_attr(EXACT_B, PEBS_RELOAD, LONG_PERIOD));
	add_sibling(&s, hw_attr(PERF_COUNT_HW_INSTRUCTIONS));
	enable_event(s.fd);
	cause(EXACT_A, 1500);
	disable_event(s.fd);

	ASSERT_TRUE(next_sample(&s.ring, &sample));
	ASSERT_GE(sample.read.member[1].count, PERIOD * FIRE_INSNS);
	EXPECT_VALUE("instructions between the reads of two members",
		     sample.read.member[3].count - sample.read.member[1].count, 0);
}

TEST_HARNESS_MAIN
