// SPDX-License-Identifier: GPL-2.0
/*
 * A read of a PEBS group gives the counts up to now, and a sample those at its
 * record, whether the CPU has counter snapshots or not.
 */
#include "../lib/snapshot.h"
#include "../lib/two_cores.h"

#define TOPDOWN_SLOTS		0x0400
#define TOPDOWN_METRIC(i)	(0x8000 + 0x100 * (i))

#define SHORT_PERIOD		100

static struct sampler open_reader(enum pebs_mode mode)
{
	return open_sampler(reader_attr(EXACT_A, mode), 0, -1, -1);
}

TEST_F(core, each_sample_has_its_own_moment)
{
	struct sampler a = open_reader(PEBS_LARGE);

	require_timely_counts();
	add_member(exact_attr(EXACT_B), a.fd);
	enable_event(a.fd);
	fire(EXACT_A, 500);
	for (int i = 0; i < 3; i++) {
		fire(EXACT_B, 70);
		fire(EXACT_A, PERIOD);
	}
	disable_event(a.fd);

	for (int nr = 1; nr <= 3; nr++) {
		struct reading r = need_sample(&a).read;

		EXPECT_BETWEEN("the leader", r.count, nr * PERIOD, nr * (PERIOD + pebs_shadow()));
		EXPECT_VALUE("the member", r.member[1].count, nr * 70);
	}
}

TEST_F(core, sample_has_a_fixed_counter)
{
	struct perf_event_attr attr = hw_attr(PERF_COUNT_HW_INSTRUCTIONS);
	struct sampler a = open_reader(PEBS_LARGE);
	u64 first;

	require_timely_counts();
	attr.exclude_kernel = 1;
	add_member(attr, a.fd);
	enable_event(a.fd);
	fire(EXACT_A, 2500);
	disable_event(a.fd);

	first = need_sample(&a).read.member[1].count;
	EXPECT_BETWEEN("instructions between two samples",
		       need_sample(&a).read.member[1].count - first,
		       PERIOD * FIRE_INSNS, (PERIOD + pebs_shadow()) * FIRE_INSNS);
}

static void expect_current_group_read(void)
{
	struct sampler a = open_reader(PEBS_LARGE);

	add_member(exact_attr(EXACT_B), a.fd);
	enable_event(a.fd);
	fire(EXACT_A, 10500);

	expect_count("the leader", read_count(a.fd), 10500, PERIOD);
}

TEST_F(core, group_read_is_current)
{
	expect_current_group_read();
}

/* With the debug store, stock has this right, so it must hold in each tier. */
TEST_F(core, group_read_stays_current)
{
	if (has_architectural_pebs())
		skip_test("no debug store");
	expect_current_group_read();
}

TEST_F(core, read_of_a_member_is_current)
{
	struct sampler a = open_reader(PEBS_LARGE);
	int b = add_member(exact_attr(EXACT_B), a.fd);

	enable_event(a.fd);
	fire(EXACT_B, 1000);
	fire(EXACT_A, 1500);
	fire(EXACT_B, 4000);
	EXPECT_VALUE("count", read_count(b), 5000);

	fire(EXACT_B, 300);
	EXPECT_VALUE("count in a group read", read_event(a.fd).member[1].count, 5300);

	fire(EXACT_B, 300);
	reset_event(b);
	disable_event(a.fd);
	EXPECT_VALUE("count after a reset", read_count(b), 0);
}

/* Without snapshots, stock has this wrong, and the tests of RDPMC show that. */
PERF_TEST(rdpmc_of_a_member_outlasts_a_reset)
{
	struct sampler a, b;

	pebs_setup();
	require_snapshots();
	a = open_reader(PEBS_RELOAD);
	b = open_sampler(enabled(exact_attr(EXACT_B)), 0, -1, a.fd);
	enable_event(a.fd);
	reset_event(b.fd);
	fire(EXACT_B, 500);

	EXPECT_VALUE("RDPMC count", rdpmc_count(&b.ring), 500);
}

TEST_F(core, read_without_auto_reload_is_current)
{
	struct sampler a = open_reader(PEBS_SINGLE);

	enable_event(a.fd);
	fire(EXACT_A, 700);

	EXPECT_VALUE("count", read_count(a.fd), 700);
}

TEST_F(core, sample_of_a_plain_member_is_current)
{
	struct sampler a = open_reader(PEBS_LARGE);
	struct sampler b = open_sampler(enabled(reader_attr(EXACT_B, PEBS_PLAIN)), 0, -1, a.fd);

	add_member(exact_attr(EXACT_C), a.fd);
	enable_event(a.fd);
	fire(EXACT_A, 1500);
	fire(EXACT_C, 300);
	cause(EXACT_B, 1500);
	disable_event(a.fd);

	EXPECT_VALUE("the third member", need_sample(&b).read.member[2].count, 300);
}

/* {A:pp,B:pp}:S */
static void open_two_readers(struct sampler *a, struct sampler *b, enum exact_event second,
			     enum pebs_mode mode)
{
	*a = open_reader(mode);
	*b = open_sampler(enabled(reader_attr(second, mode)), 0, -1, a->fd);
	enable_event(a->fd);
}

TEST_F(core, two_pebs_members_keep_their_counts)
{
	struct sampler a, b;
	struct reading r;

	open_two_readers(&a, &b, EXACT_B, PEBS_LARGE);
	fire(EXACT_A, 2800);
	fire(EXACT_B, 2500);
	fire(EXACT_A, 700);
	disable_event(a.fd);

	r = read_event(a.fd);
	expect_count("the leader", r.count, 3500, PERIOD);
	expect_count("the sibling", r.member[1].count, 2500, PERIOD);
}

TEST_F(core, member_beside_two_pebs_members_keeps_its_count)
{
	struct sampler a, b;
	int c;

	open_two_readers(&a, &b, EXACT_B, PEBS_LARGE);
	c = add_member(exact_attr(EXACT_C), a.fd);
	fire(EXACT_A, 2800);
	fire(EXACT_C, 500);
	fire(EXACT_B, 2500);
	disable_event(a.fd);

	EXPECT_VALUE("count", read_count(c), 500);
}

TEST_F(core, two_pebs_members_sample_their_own_moments)
{
	static const long b_at_a[] = { 0, 0, 2500 };
	struct sampler a, b;

	require_timely_counts();
	open_two_readers(&a, &b, EXACT_B, PEBS_LARGE);
	fire(EXACT_A, 2800);
	fire(EXACT_B, 2500);
	fire(EXACT_A, 700);
	disable_event(a.fd);

	for (int i = 0; i < 2; i++)
		EXPECT_BETWEEN("the leader in the sibling's sample", need_sample(&b).read.count,
			       2800 - 2 * pebs_shadow(), 2800);
	for (int i = 0; i < 3; i++)
		expect_count("the sibling in the leader's sample",
			     need_sample(&a).read.member[1].count, b_at_a[i], PERIOD);
}

/* Both overflow at one instruction. */
TEST_F(core, shared_record_is_applied_once)
{
	struct sampler s[2];

	require_shared_records();
	open_two_readers(&s[0], &s[1], EXACT_A, PEBS_LARGE);
	fire(EXACT_A, 3500);
	disable_event(s[0].fd);

	for (int i = 0; i < 6; i++) {
		struct reading r = need_sample(&s[i % 2]).read;

		EXPECT_BETWEEN("the members' difference", r.count - r.member[1].count,
			       -3 * pebs_shadow(), 3 * pebs_shadow());
	}
}

/* If PMIs skid, one of them finds a record of each. */
TEST_F(core, two_members_without_auto_reload_keep_their_counts)
{
	struct sampler a, b;
	struct reading r;

	open_two_readers(&a, &b, EXACT_B, PEBS_SINGLE);
	fire(EXACT_A, 950);
	fire(EXACT_B, 1050);
	fire(EXACT_A, 100);
	await_pmi();
	disable_event(a.fd);

	r = read_event(a.fd);
	expect_count("the leader", r.count, 1050, PERIOD);
	expect_count("the sibling", r.member[1].count, 1050, PERIOD);
}

TEST_F(core, count_includes_the_events_before_the_pmi)
{
	struct sampler a = open_reader(PEBS_SINGLE);

	enable_event(a.fd);
	fire(EXACT_A, 1500);
	await_pmi();
	disable_event(a.fd);

	expect_count("count", read_count(a.fd), 1500, PERIOD);
}

TEST_F(core, period_survives_a_stop)
{
	struct sampler a = open_reader(PEBS_LARGE);

	for (int i = 0; i < 4; i++) {
		enable_event(a.fd);
		fire(EXACT_A, 2600);
		disable_event(a.fd);
	}

	EXPECT_VALUE("samples", drain_ring(&a.ring).samples, 10);
	expect_count("count", read_count(a.fd), 10400, PERIOD);
}

struct wrong_periods {
	long leader, member;
};

/* The PMI of a plain member lands on each instruction of a read that drains a record. */
static struct wrong_periods interrupt_each_drain(void)
{
	struct perf_event_attr attr = reading(pebs_attr(EXACT_A, PEBS_LARGE, SHORT_PERIOD));
	struct reading before = {}, after;
	struct wrong_periods wrong = {};
	struct sampler a;

	set_max_sample_rate(1000000);
	a = open_sampler(attr, 0, -1, -1);
	add_member(pebs_attr(EXACT_B, PEBS_PLAIN, SHORT_PERIOD), a.fd);
	enable_event(a.fd);

	for (long i = 0; i <= pmi_skid(); i++, before = after) {
		fire(EXACT_B, SHORT_PERIOD / 2);
		cause(EXACT_A, SHORT_PERIOD + pebs_shadow());
		fire(EXACT_B, SHORT_PERIOD / 2);
		delay(i);
		read_event(a.fd);
		await_pmi();
		after = read_event(a.fd);
		drain_ring(&a.ring);

		wrong.leader += (s64)(after.count - before.count) < SHORT_PERIOD / 2;
		wrong.member += after.member[1].count != (i + 1) * SHORT_PERIOD;
	}

	return wrong;
}

TEST_F(core, late_pmi_in_a_drain_costs_no_period)
{
	EXPECT_VALUE("periods that were not counted", interrupt_each_drain().leader, 0);
}

TEST_F(core, late_pmi_in_a_drain_leaves_its_member_right)
{
	EXPECT_VALUE("reads with a wrong count", interrupt_each_drain().member, 0);
}

TEST_F(core, software_leader_gets_current_counts)
{
	struct perf_event_attr attr = disabled(sw_attr(PERF_COUNT_SW_DUMMY));
	int leader = open_self(&attr, -1);
	struct sampler a = open_sampler(enabled(reader_attr(EXACT_A, PEBS_LARGE)), 0, -1, leader);

	require_snapshots();
	enable_event(leader);
	cause(EXACT_A, 3500);
	disable_event(leader);

	for (int nr = 1; nr <= 3; nr++)
		EXPECT_BETWEEN("count in the sample", need_sample(&a).read.member[1].count,
			       nr * (PERIOD - pebs_shadow()), nr * PERIOD + PERIOD / 10);
}

/* An open fault: no snapshot has this count, which should be 0 in the first sample. */
TEST_F(core, software_member_is_counted_up_to_the_drain)
{
	struct sampler a = open_reader(PEBS_LARGE);
	bool is_late = has_snapshots();

	add_member(faults_attr(), a.fd);
	prefault(0);
	enable_event(a.fd);
	cause(EXACT_A, 1500);
	faults(7);
	disable_event(a.fd);

	EXPECT_VALUE("faults in the sample", need_sample(&a).read.member[1].count, is_late ? 7 : 0);
}

static int open_slots(void)
{
	struct perf_event_attr attr;

	pebs_setup();
	if (access(pmu_path("events/slots"), F_OK))
		skip_test("the PMU has no slots event");
	attr = disabled(user_raw_attr(TOPDOWN_SLOTS));
	attr.read_format = PERF_FORMAT_GROUP;
	return open_self(&attr, -1);
}

/* Each metric is a fraction of the slots, rounded down at each update. */
static void expect_metrics_to_add_up(struct reading r, int updates)
{
	u64 sum = 0;

	for (int i = 1; i <= 4; i++)
		sum += r.member[i].count;
	EXPECT_BETWEEN("the sum of the metrics", sum, r.count - 4 * updates, r.count);
}

PERF_TEST(metrics_are_current)
{
	int slots = open_slots();
	struct reading now, then;
	struct sampler a;

	for (int i = 0; i < 4; i++)
		add_member(user_raw_attr(TOPDOWN_METRIC(i)), slots);
	a = open_sampler(enabled(reader_attr(EXACT_A, PEBS_LARGE)), 0, -1, slots);
	enable_event(slots);
	fire(EXACT_A, 1500);
	fire(EXACT_B, 5000);
	now = read_event(slots);
	then = need_sample(&a).read;

	EXPECT_AT_LEAST("slots since the sample", now.count - then.count, 5000);
	EXPECT_AT_LEAST("slots in the sample", then.count, PERIOD);
	expect_metrics_to_add_up(then, 1);
	expect_metrics_to_add_up(now, 2);
}

/* One PMI reports the PEBS buffer, and counters 1 to 5. */
PERF_TEST(overflows_beside_slots_are_sampled)
{
	int slots = open_slots();
	struct sampler plain[5];

	add_member(reader_attr(EXACT_A, PEBS_RELOAD), slots);
	enable_event(slots);
	for (size_t i = 0; i < ARRAY_SIZE(plain); i++)
		plain[i] = start_sampler(EXACT_A, PEBS_PLAIN, PERIOD);
	cause(EXACT_A, 10500);

	for (size_t i = 0; i < ARRAY_SIZE(plain); i++)
		EXPECT_VALUE("samples", drain_ring(&plain[i].ring).samples, 10);
}

TEST_HARNESS_MAIN
