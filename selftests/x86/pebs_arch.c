// SPDX-License-Identifier: GPL-2.0
/*
 * Architectural PEBS has its own buffer, threshold and reload value. It must
 * give the results of the debug store, so these tests run on both kinds.
 */
#include "../lib/sigio.h"
#include "../lib/snapshot.h"

#define MSR_GP_COUNTER(i)	(0x4c1 + (i))
#define HUGE_PERIOD		((1LL << 32) + PERIOD)
#define SHORT_PERIOD		100
#define MASK_RBX		0x2ULL

/* Move the counter of @s on to 100 events before its overflow. */
static void skip_ahead(struct sampler *s)
{
	u64 value = (1ULL << 48) - 100;
	const char *path = "/dev/cpu/0/msr";
	u32 index = s->ring.page->index;
	int fd;

	skip_if_confined("write to an MSR");
	if (!index)
		skip_test("the user page names no counter");
	fd = open(path, O_RDWR);
	if (fd < 0 || pwrite(fd, &value, 8, MSR_GP_COUNTER(index - 1)) != 8)
		die_or_skip("write", path);
	close(fd);
}

static void expect_one_huge_period(struct sampler *s)
{
	skip_ahead(s);
	cause(EXACT_A, 10600);
	disable_event(s->fd);

	EXPECT_VALUE("samples", drain_ring(&s->ring).samples, 1);
	EXPECT_BETWEEN("count after the period", read_count(s->fd) - HUGE_PERIOD,
		       10500 - pebs_shadow(), 10500);
}

/* With the debug store, this takes fixes that pebs_rdpmc.c tests. */
PERF_TEST(page_stays_right_after_a_read)
{
	struct sampler s, leader;

	pebs_setup();
	require_architectural_pebs();
	s = start_sampler(EXACT_A, PEBS_RELOAD, PERIOD);
	cause(EXACT_A, PERIOD / 2);
	read_count(s.fd);
	cause(EXACT_A, PERIOD / 4);
	EXPECT_VALUE("count by RDPMC", rdpmc_count(&s.ring), PERIOD / 2 + PERIOD / 4);
	close_sampler(&s);

	/* Here the last update before the read is from the leader's snapshot. */
	leader = open_sampler(reader_attr(EXACT_A, PEBS_RELOAD), 0, -1, -1);
	s = open_sampler(enabled(pebs_attr(EXACT_B, PEBS_RELOAD, LONG_PERIOD)), 0, -1, leader.fd);
	enable_event(leader.fd);
	fire(EXACT_B, 300);
	cause(EXACT_A, PERIOD + PERIOD / 2);
	fire(EXACT_B, 100);
	read_count(s.fd);
	fire(EXACT_B, 100);
	EXPECT_VALUE("a member's count by RDPMC", rdpmc_count(&s.ring), 500);
}

PERF_TEST(long_period_is_kept)
{
	struct sampler s;

	pebs_setup();
	s = start_sampler(EXACT_A, PEBS_RELOAD, HUGE_PERIOD);
	expect_one_huge_period(&s);
}

PERF_TEST(new_long_period_is_kept)
{
	struct sampler s;

	pebs_setup();
	s = start_sampler(EXACT_A, PEBS_RELOAD, PERIOD);
	set_period(s.fd, HUGE_PERIOD);
	expect_one_huge_period(&s);
}

PERF_TEST(large_pebs_outlasts_a_long_period)
{
	struct sampler a, b;

	pebs_setup();
	a = start_sampler(EXACT_A, PEBS_LARGE, PERIOD);
	b = start_sampler(EXACT_B, PEBS_LARGE, PERIOD);
	fire(EXACT_A, 2500);
	fire(EXACT_B, 2500);
	set_period(a.fd, HUGE_PERIOD);
	cause(EXACT_B, 2000);
	set_period(a.fd, PERIOD);
	cause(EXACT_A, 3500);
	disable_event(a.fd);
	disable_event(b.fd);

	EXPECT_VALUE("samples", drain_ring(&a.ring).samples, 5);
	EXPECT_VALUE("the other's samples", drain_ring(&b.ring).samples, 4);
	expect_count("count", read_count(a.fd), 6000, PERIOD);
	expect_count("the other's count", read_count(b.fd), 4500, PERIOD);
}

/* Enough records of two sizes to fill the buffer more than once. */
PERF_TEST(records_differ_in_size)
{
	struct perf_event_attr attr;
	long samples[2] = {};
	struct sampler s[2];

	pebs_setup();
	attr = enabled(pebs_attr(EXACT_B, PEBS_LARGE, PERIOD / 2));
	attr.sample_type = PERF_SAMPLE_REGS_INTR;
	attr.sample_regs_intr = MASK_RBX;
	s[0] = start_sampler(EXACT_A, PEBS_LARGE, PERIOD / 2);
	s[1] = open_sampler(attr, 0, -1, -1);
	for (int i = 0; i < 1000; i++) {
		fire(i % 2 ? EXACT_B : EXACT_A, PERIOD / 2 + pebs_shadow());
		samples[i % 2] += drain_ring(&s[i % 2].ring).samples;
	}

	for (int i = 0; i < 2; i++) {
		long events = 500 * (PERIOD / 2 + pebs_shadow());

		EXPECT_AT_LEAST("samples from full buffers", samples[i], 1);
		disable_event(s[i].fd);
		EXPECT_BETWEEN("samples", samples[i] + drain_ring(&s[i].ring).samples, 500,
			       events / (PERIOD / 2));
		expect_count("count", read_count(s[i].fd), events, PERIOD / 2);
	}
}

static long samples_on_cpu_1(void)
{
	struct sampler s;
	long samples;

	pin_to_cpu(1);
	s = start_sampler(EXACT_A, PEBS_LARGE, PERIOD);
	fire(EXACT_A, 10500);
	disable_event(s.fd);
	samples = drain_ring(&s.ring).samples;
	close_sampler(&s);
	pin_to_cpu(0);
	return samples;
}

PERF_TEST(records_are_written_after_cpu_hotplug)
{
	pebs_setup();
	require_same_pmu(1);
	ASSERT_GT(samples_on_cpu_1(), 0);
	set_cpu_online(1, false);
	set_cpu_online(1, true);

	EXPECT_VALUE("samples", samples_on_cpu_1(), 10);
}

PERF_TEST(stop_keeps_the_last_record)
{
	long events = PERIOD + 1 + pebs_shadow();
	struct sampler s;

	pebs_setup();
	s = start_sampler(EXACT_A, PEBS_RELOAD, PERIOD);
	fire(EXACT_A, events);
	disable_event(s.fd);
	await_pmi();

	EXPECT_VALUE("samples", drain_ring(&s.ring).samples, 1);
	expect_count("count", read_count(s.fd), events, PERIOD);
}

/* Under a software leader there are no snapshots. If PMIs skid, one finds several records. */
PERF_TEST(sample_of_a_burst_agrees_with_a_sibling)
{
	struct perf_event_attr attr = disabled(sw_attr(PERF_COUNT_SW_DUMMY));
	struct sampler s;
	int leader;

	pebs_setup();
	leader = open_self(&attr, -1);
	attr = enabled(reading(pebs_attr(EXACT_A, PEBS_RELOAD, PERIOD / 4)));
	s = open_sampler(attr, 0, -1, leader);
	add_member(exact_attr(EXACT_A), leader);
	enable_event(leader);
	fire(EXACT_A, 1100);
	await_pmi();
	disable_event(leader);

	for (int i = 0; i < 3; i++) {
		struct reading r = need_sample(&s).read;

		expect_count("count in the sample", r.member[1].count, r.member[2].count,
			     PERIOD / 4);
	}
}

/* The PMI of a plain member throttles its group while a read drains the records of two events. */
PERF_TEST(throttle_inside_a_drain_delivers_each_record_once)
{
	long events = SHORT_PERIOD + pebs_shadow(), rounds = 0, throttles = 0;
	long member_samples = 0, other_samples = 0;
	struct sampler leader, member, other;

	pebs_setup();
	require_shared_records();
	set_max_sample_rate(1);
	other = start_sampler(EXACT_B, PEBS_LARGE, SHORT_PERIOD);
	leader = open_sampler(pebs_attr(EXACT_A, PEBS_PLAIN, SHORT_PERIOD), 0, -1, -1);
	member = open_sampler(enabled(pebs_attr(EXACT_B, PEBS_LARGE, SHORT_PERIOD)), 0, -1,
			      leader.fd);
	enable_event(leader.fd);

	for (long i = pmi_skid() + 30; i >= 0; i -= 2, rounds++) {
		fire(EXACT_B, events);
		fire(EXACT_A, SHORT_PERIOD);
		delay(i);
		read_count(member.fd);
		await_pmi();
		/* This ends the throttle. */
		set_period(leader.fd, SHORT_PERIOD);

		throttles += drain_ring(&leader.ring).throttles;
		member_samples += drain_ring(&member.ring).samples;
		other_samples += drain_ring(&other.ring).samples;
	}

	ASSERT_GE(throttles, rounds / 2);
	EXPECT_BETWEEN("the member's samples", member_samples, rounds,
		       rounds * events / SHORT_PERIOD);
	EXPECT_BETWEEN("the other event's samples", other_samples, rounds,
		       rounds * events / SHORT_PERIOD);
}

/* If @pid is -1, the other event is the CPU's, and its records wait while the task's start. */
static void expect_limit(struct perf_event_attr attr, pid_t pid)
{
	struct sampler other = open_sampler(enabled(pebs_attr(EXACT_B, PEBS_LARGE, PERIOD)), pid,
					    0, -1);
	struct sampler s = open_sampler(attr, 0, -1, -1);

	fire(EXACT_B, 2500);
	event_ioctl(s.fd, PERF_EVENT_IOC_REFRESH, 3);
	fire(EXACT_B, 2000);
	cause(EXACT_A, 10500);
	disable_event(s.fd);
	disable_event(other.fd);

	EXPECT_VALUE("samples", drain_ring(&s.ring).samples, 3);
	EXPECT_VALUE("the other's samples", drain_ring(&other.ring).samples, 4);
	close_sampler(&other);
	close_sampler(&s);
}

PERF_TEST(refresh_limits_a_disabled_event)
{
	pebs_setup();
	for (pid_t pid = 0; pid >= -1; pid--)
		expect_limit(pebs_attr(EXACT_A, PEBS_LARGE, PERIOD), pid);
}

PERF_TEST(refresh_limits_a_running_event_with_registers)
{
	struct perf_event_attr attr;

	pebs_setup();
	attr = enabled(pebs_attr(EXACT_A, PEBS_LARGE, PERIOD));
	attr.precise_ip = 1;
	expect_limit(attr, 0);
}

PERF_TEST(each_sample_signals)
{
	struct sampler s;

	pebs_setup();
	s = start_sampler(EXACT_A, PEBS_LARGE, PERIOD);
	own_signals(s.fd);
	set_async(s.fd);
	cause(EXACT_A, 10500);
	disable_event(s.fd);

	EXPECT_VALUE("signals", take_signals(), 10);
}

TEST_HARNESS_MAIN
