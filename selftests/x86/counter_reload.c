// SPDX-License-Identifier: GPL-2.0
/*
 * Auto counter reload: the overflow of one member starts another's period anew.
 */
#include "../lib/snapshot.h"
#include "../lib/two_cores.h"

/* Bits of config2, which names the members whose overflow reloads an event. */
#define BY_LEADER	0x1
#define BY_SIBLING	0x2

#define RELOAD_COUNTERS	2
#define SHORT_PERIOD	100

static void require_reload(void)
{
	if (!perfmon_subleaf(RELOAD_COUNTERS) || access(pmu_path("format/acr_mask"), F_OK))
		skip_test("the PMU has no auto counter reload");
}

/* The leader samples only if a period of EXACT_A passes within a short one of EXACT_B. */
static struct sampler start_ratio(enum pebs_mode mode, struct sampler *sibling)
{
	struct perf_event_attr first = pebs_attr(EXACT_A, mode, PERIOD);
	struct perf_event_attr second = enabled(pebs_attr(EXACT_B, PEBS_PLAIN, SHORT_PERIOD));
	struct sampler leader;

	require_reload();
	first.config2 = BY_SIBLING;
	leader = open_sampler(first, 0, -1, -1);
	*sibling = open_sampler(second, 0, -1, leader.fd);
	enable_event(leader.fd);
	return leader;
}

static void expect_samples_above_the_ratio(enum pebs_mode mode)
{
	struct sampler sibling, leader = start_ratio(mode, &sibling);

	for (int i = 0; i < 10; i++) {
		fire(EXACT_A, PERIOD - 1);
		cause(EXACT_B, SHORT_PERIOD);
	}
	EXPECT_VALUE("samples below the ratio", drain_ring(&leader.ring).samples, 0);

	for (int i = 0; i < 10; i++) {
		cause(EXACT_A, PERIOD + PERIOD / 2);
		cause(EXACT_B, SHORT_PERIOD);
	}
	disable_event(leader.fd);
	EXPECT_VALUE("samples above the ratio", drain_ring(&leader.ring).samples, 10);
	EXPECT_VALUE("the sibling's samples", drain_ring(&sibling.ring).samples, 20);
}

TEST_F(core, samples_follow_the_ratio)
{
	expect_samples_above_the_ratio(PEBS_PLAIN);
}

TEST_F(core, pebs_samples_follow_the_ratio)
{
	expect_samples_above_the_ratio(PEBS_RELOAD);
}

TEST_F(core, next_user_of_a_counter_is_not_reloaded)
{
	struct sampler sibling, leader = start_ratio(PEBS_PLAIN, &sibling), s[6];

	close_sampler(&sibling);
	close_sampler(&leader);
	for (size_t i = 0; i < ARRAY_SIZE(s); i++)
		s[i] = start_sampler(EXACT_A, PEBS_PLAIN, PERIOD + i);
	cause(EXACT_A, 3500);

	for (size_t i = 0; i < ARRAY_SIZE(s); i++) {
		EXPECT_VALUE("count", read_count(s[i].fd), 3500);
		EXPECT_VALUE("samples", drain_ring(&s[i].ring).samples, 3);
	}
}

TEST_F(core, frequency_is_refused)
{
	struct perf_event_attr attr = pebs_attr(EXACT_A, PEBS_PLAIN, PERIOD);

	require_reload();
	attr.config2 = BY_SIBLING;
	attr.freq = 1;
	EXPECT_VALUE("errno", try_open_event(&attr, 0, -1, -1, 0) < 0 ? errno : 0, EINVAL);
}

/* The counter has gone back since its snapshot, so only that has the count. */
TEST_F(core, read_of_a_reloaded_member_keeps_to_its_snapshot)
{
	struct perf_event_attr attr = pebs_attr(EXACT_B, PEBS_PLAIN, LONG_PERIOD);
	struct sampler leader;
	int member;

	require_reload();
	require_snapshots();
	attr.config2 = BY_LEADER;
	leader = open_sampler(reader_attr(EXACT_A, PEBS_LARGE), 0, -1, -1);
	member = add_member(attr, leader.fd);
	enable_event(leader.fd);
	fire(EXACT_B, 500);
	fire(EXACT_A, 1500);

	/* A record that is late for its overflow also comes after the reload. */
	EXPECT_BETWEEN("count", read_count(member), pebs_shadow() ? 0 : 500, 500);
}

/* With the debug store, it does go back: the drain updates it. */
TEST_F(core, count_of_a_reloaded_pebs_member_does_not_go_back)
{
	struct sampler sibling, leader;
	u64 before;

	require_architectural_pebs();
	leader = start_ratio(PEBS_RELOAD, &sibling);
	fire(EXACT_A, 500);
	before = read_count(leader.fd);
	cause(EXACT_B, SHORT_PERIOD);
	fire(EXACT_A, 100);
	disable_event(leader.fd);

	EXPECT_AT_LEAST("count after the reload", read_count(leader.fd), before);
}

/* An open fault: the count should stay at 500. */
TEST_F(core, reload_after_a_read_is_taken_for_a_wrap)
{
	struct sampler sibling, leader = start_ratio(PEBS_PLAIN, &sibling);

	fire(EXACT_A, 500);
	EXPECT_VALUE("count", read_count(leader.fd), 500);
	cause(EXACT_B, SHORT_PERIOD);
	EXPECT_VALUE("count after the reload", read_count(leader.fd), 1LL << 48);
}

TEST_HARNESS_MAIN
