// SPDX-License-Identifier: GPL-2.0
/*
 * AMD's core counters count and sample exactly: in pairs, and after their CPU
 * has been offline.
 */
#include "../lib/amd.h"
#include "../lib/shots.h"

#define VECTORS	25000
#define FLOPS	(4 * VECTORS)

/* Returns the samples of ten periods and a half. */
static u64 sample_flops(int fd)
{
	struct ring ring = map_ring(fd, 1);

	enable_event(fd);
	add_vectors(10 * VECTORS + VECTORS / 2);
	burn(pmi_skid());
	disable_event(fd);
	return drain_ring(&ring).samples;
}

static struct perf_event_attr sampler_attr(void)
{
	struct perf_event_attr attr = flops_attr();

	attr.disabled = 1;
	attr.sample_period = FLOPS;
	attr.sample_type = PERF_SAMPLE_IP;
	return attr;
}

PERF_TEST(pair_counts_each_lane)
{
	struct perf_event_attr attr = flops_attr();
	struct ring ring;
	int fd;

	require_pairs();
	fd = open_self(&attr, -1);
	ring = map_ring(fd, 0);
	add_vectors(VECTORS);

	EXPECT_VALUE("RDPMC count", rdpmc_count(&ring), FLOPS);
	EXPECT_VALUE("count", read_count(fd), FLOPS);
}

PERF_TEST(pair_samples_at_its_period)
{
	struct perf_event_attr attr = sampler_attr();
	int fd;

	require_pairs();
	set_max_sample_rate(100000);
	fd = open_self(&attr, -1);

	EXPECT_VALUE("samples", sample_flops(fd), 10);
	EXPECT_VALUE("count", read_count(fd), 10 * FLOPS + FLOPS / 2);
}

/* A pair starts at an even counter, so each new one moves the single event. */
PERF_TEST(single_event_makes_way_for_pairs)
{
	struct perf_event_attr pair = flops_attr(), attr;
	int single, first, second;

	require_pairs();
	require_exact_events();
	attr = exact_attr(EXACT_A);
	single = open_event(&attr, -1, 0, -1);
	run_realtime();
	reset_event(single);
	fire(EXACT_A, 100);
	first = open_self(&pair, -1);
	add_vectors(VECTORS);
	fire(EXACT_A, 100);
	second = open_self(&pair, -1);
	add_vectors(VECTORS);
	fire(EXACT_A, 100);

	EXPECT_VALUE("single event", read_count(single), 300);
	EXPECT_VALUE("first pair", read_count(first), 2 * FLOPS);
	EXPECT_VALUE("second pair", read_count(second), FLOPS);
}

PERF_TEST(three_pairs_fill_the_pmu)
{
	struct perf_event_attr pair = flops_attr(), single = counter_attr();
	int fd[3];

	require_pairs();
	for (int i = 0; i < 3; i++)
		fd[i] = open_self(&pair, i ? fd[0] : -1);
	add_vectors(VECTORS);

	for (int i = 0; i < 3; i++)
		EXPECT_VALUE("count of a member", read_count(fd[i]), FLOPS);
	EXPECT_VALUE("error for a fourth pair",
		     try_open_event(&pair, 0, -1, fd[0], 0) < 0 ? errno : 0, EINVAL);
	EXPECT_VALUE("error for one more counter",
		     try_open_event(&single, 0, -1, fd[0], 0) < 0 ? errno : 0, EINVAL);
}

PERF_TEST(cpu_samples_after_it_was_offline)
{
	struct perf_event_attr attr = sampler_attr();
	int fd;

	require_pairs();
	set_max_sample_rate(100000);

	/* The CPU goes down with a pair on its counters. */
	enable_event(open_event(&attr, -1, 1, -1));
	set_cpu_online(1, false);
	set_cpu_online(1, true);

	attr.exclude_guest = 1;
	pin_to_cpu(1);
	fd = open_self(&attr, -1);
	EXPECT_VALUE("samples", sample_flops(fd), 10);
	EXPECT_VALUE("count", read_count(fd), 10 * FLOPS + FLOPS / 2);
}

PERF_TEST(sysfs_names_the_event_of_cycles)
{
	char text[64] = "";

	require_amd();
	if (access("/sys/bus/event_source/devices/cpu", F_OK))
		skip_test("the CPU has no PMU");
	ASSERT_TRUE(try_read_file("/sys/bus/event_source/devices/cpu/events/cpu-cycles", text,
				  sizeof(text)));
	ASSERT_EQ(strncmp(text, "event=", 6), 0);
	EXPECT_VALUE("event code", strtol(text + 6, NULL, 0), 0x76);
}

TEST_HARNESS_MAIN
