// SPDX-License-Identifier: GPL-2.0
/*
 * AMD's counters and IBS keep their samples across throttles and new periods.
 */
#include "../lib/amd.h"
#include "../lib/ticks.h"

#define ROUNDS	4
#define PERIOD	5000

static void prepare(void)
{
	require_exact_events();
	require_hrtimers();
	stay_on_cpu();
	throttle_every_sample();
}

/* Cause periods until that throttles the group, and wait for the tick. Returns how many. */
static int sample_for_a_tick(struct leader *leader, step_fn *period)
{
	u64 before = leader->throttles;
	int n = 0;

	do {
		check_bound(n++, 10, "the wait for a throttle");
		period(PERIOD);
		spin(20 * USEC);
		is_throttled(leader);
	} while (leader->throttles == before);

	errno = 0;
	if (!spin_until_unthrottled(leader))
		die("the throttle did not end");
	return n;
}

static void expect_equal_samples(struct perf_event_attr attr, step_fn *period)
{
	struct leader leader = open_leader(attr, 0, -1);
	struct ring rings[2];
	int fd, n = 0;

	attr.disabled = 0;
	for (int i = 0; i < ARRAY_SIZE(rings); i++) {
		fd = open_self(&attr, leader.fd);
		rings[i] = map_ring(fd, 1);
	}

	enable_event(leader.fd);
	for (int i = 0; i < ROUNDS; i++)
		n += sample_for_a_tick(&leader, period);

	for (int i = 0; i < ARRAY_SIZE(rings); i++)
		EXPECT_VALUE("samples that a sibling lacks", n - drain_ring(&rings[i]).samples, 0);
	EXPECT_VALUE("leader's samples", leader.samples, n);
	EXPECT_VALUE("last sibling's count", read_count(fd), n * attr.sample_period);
	EXPECT_VALUE("throttles", leader.throttles, ROUNDS);
}

PERF_TEST(siblings_sample_in_the_nmi_that_throttles)
{
	require_amd();
	prepare();
	expect_equal_samples(pebs_attr(EXACT_A, PEBS_PLAIN, PERIOD), fire_a);
}

PERF_TEST(pairs_sample_in_the_nmi_that_throttles)
{
	struct perf_event_attr attr = flops_attr();

	require_pairs();
	prepare();
	attr.sample_period = 4 * PERIOD;
	expect_equal_samples(attr, add_vectors);
}

/* An update in the NMI, with no new period after it, would leave the user page 2^48 short. */
PERF_TEST(sibling_without_an_overflow_keeps_its_page)
{
	struct perf_event_attr attr;
	struct leader leader;
	struct ring ring;

	prepare();
	leader = open_leader(pebs_attr(EXACT_A, PEBS_PLAIN, PERIOD), 0, -1);
	attr = exact_attr(EXACT_B);
	ring = map_ring(open_self(&attr, leader.fd), 0);

	/* After a throttle, the first sample throttles. The sibling then starts afresh. */
	enable_event(leader.fd);
	sample_for_a_tick(&leader, fire_a);
	disable_event(leader.fd);
	enable_event(leader.fd);
	fire(EXACT_B, 100);
	ASSERT_EQ(sample_for_a_tick(&leader, fire_a), 1);

	EXPECT_VALUE("RDPMC count", rdpmc_count(&ring), 100);
}

/* The shortest period of IBS ends before the ioctl does. */
PERF_TEST(ibs_samples_after_a_new_period_that_throttles_it)
{
	struct leader ibs = open_leader(ibs_attr("ibs_fetch", 1000000), -1, 0);
	int ticks = 0;

	stay_on_cpu();
	throttle_every_sample();
	enable_event(ibs.fd);
	pass_tick();
	set_period(ibs.fd, 16);
	is_throttled(&ibs);

	for (int i = 0; i < ROUNDS; i++) {
		u64 before = ibs.samples;

		pass_tick();
		spin(20 * USEC);
		is_throttled(&ibs);
		ticks += ibs.samples > before;
	}

	EXPECT_VALUE("ticks with a sample", ticks, ROUNDS);
}

/* The tick adjusts a sibling by what it reads, which must not be a whole period at once. */
PERF_TEST(ibs_sibling_reaches_its_frequency)
{
	const int ticks_per_sample = 5, samples = 10;
	struct perf_event_attr attr = ibs_attr("ibs_op", 0);
	struct leader leader;
	int last = 0, on_time = 0;
	struct ring ring;

	stay_on_cpu();
	allow_many_samples();
	attr.disabled = 0;
	attr.freq = 1;
	attr.sample_freq = ticks_per_second() / ticks_per_sample;
	leader = open_leader(sw_attr(PERF_COUNT_SW_DUMMY), -1, 0);
	ring = map_ring(open_ibs(&attr, leader.fd), 4);

	/* The first periods are far too long, and so is the one after any busy tick. */
	enable_event(leader.fd);
	for (int tick = 0; tick < 400 && on_time < samples; tick++) {
		pass_tick();
		if (!drain_ring(&ring).samples)
			continue;
		on_time += abs(tick - last - ticks_per_sample) <= 1;
		last = tick;
	}

	EXPECT_VALUE("samples at the right distance", on_time, samples);
}

TEST_HARNESS_MAIN
