// SPDX-License-Identifier: GPL-2.0
/*
 * A sampling event counts the same in each PEBS mode, whatever is done to it.
 */
#include "../lib/pebs.h"

FIXTURE(mode) {
	struct sampler s;
};

FIXTURE_VARIANT(mode) {
	enum pebs_mode mode;
	const char *name;
};

PERF_VARIANT_ADD(mode, plain, PEBS_PLAIN);
PERF_VARIANT_ADD(mode, large, PEBS_LARGE);
PERF_VARIANT_ADD(mode, reload, PEBS_RELOAD);
PERF_VARIANT_ADD(mode, single, PEBS_SINGLE);

FIXTURE_SETUP(mode)
{
	begin_test(_metadata, variant->name);
	sampler_setup(variant->mode);
	self->s = start_sampler(EXACT_A, variant->mode, PERIOD);
}

FIXTURE_TEARDOWN(mode)
{
}

TEST_F(mode, read_includes_every_period)
{
	cause(EXACT_A, 900);
	EXPECT_VALUE("count before the first overflow", read_count(self->s.fd), 900);

	/* The counter is now lower than it was at the last read. */
	cause(EXACT_A, 200);
	expect_count("count after one overflow", read_count(self->s.fd), 1100, PERIOD);

	cause(EXACT_A, 9400);
	expect_count("count after ten overflows", read_count(self->s.fd), 10500, PERIOD);
	EXPECT_VALUE("samples", drain_ring(&self->s.ring).samples, 10);
}

TEST_F(mode, period_change_keeps_the_count)
{
	struct ring_totals totals;

	cause(EXACT_A, 10500);
	set_period(self->s.fd, LONG_PERIOD);
	expect_count("count after a longer period is set", read_count(self->s.fd), 10500, PERIOD);

	totals = drain_ring(&self->s.ring);
	EXPECT_VALUE("samples", totals.samples, 10);
	EXPECT_VALUE("sum of their periods", totals.periods, 10 * PERIOD);
}

TEST_F(mode, shorter_period_keeps_the_count)
{
	cause(EXACT_A, 3500);
	set_period(self->s.fd, PERIOD / 2);
	cause(EXACT_A, 1250);
	disable_event(self->s.fd);

	expect_count("count after a shorter period is set", read_count(self->s.fd), 4750,
		     PERIOD / 2);
	EXPECT_VALUE("samples", drain_ring(&self->s.ring).samples, 3 + 2);
}

/* The counter is 48 bits wide, and so is the value that the hardware reloads. */
TEST_F(mode, period_may_exceed_the_counter)
{
	set_period(self->s.fd, 1ULL << 62);
	fire(EXACT_A, 5000);
	EXPECT_VALUE("count", read_count(self->s.fd), 5000);

	sleep_for(100 * USEC);
	fire(EXACT_A, 5000);
	disable_event(self->s.fd);
	EXPECT_VALUE("count after a context switch", read_count(self->s.fd), 10000);
	EXPECT_VALUE("samples", drain_ring(&self->s.ring).samples, 0);
}

TEST_F(mode, reset_forgets_buffered_periods)
{
	cause(EXACT_A, 3500);
	reset_event(self->s.fd);
	cause(EXACT_A, 2000);

	expect_count("count since the reset", read_count(self->s.fd), 2000, PERIOD);
	EXPECT_VALUE("samples", drain_ring(&self->s.ring).samples, 5);
}

/* No slice ends near an overflow, where a switch could fall before the record. */
TEST_F(mode, context_switch_keeps_the_rest_of_the_period)
{
	cause(EXACT_A, 150);
	for (int i = 0; i < 30; i++) {
		sleep_for(100 * USEC);
		cause(EXACT_A, 400);
	}
	disable_event(self->s.fd);

	EXPECT_VALUE("samples", drain_ring(&self->s.ring).samples, 12);
	expect_count("count", read_count(self->s.fd), 12150, PERIOD);
}

/* Read after each event around the first overflow, with or without a stop. */
static void step_through_overflow(int fd, bool stop)
{
	long margin = pebs_shadow() + 10;
	s64 count = 0, last = 0, back = 0;

	cause(EXACT_A, PERIOD - margin);
	for (long i = 0; i < 2 * margin; i++) {
		cause(EXACT_A, 1);
		if (stop) {
			disable_event(fd);
			enable_event(fd);
		}
		count = read_count(fd);
		back += count < last;
		last = count;
	}

	expect_count("count after reads around an overflow", count, PERIOD + margin, PERIOD);
	EXPECT_VALUE("reads that went backwards", back, 0);
}

TEST_F(mode, reads_around_an_overflow_keep_the_count)
{
	step_through_overflow(self->s.fd, false);
	EXPECT_VALUE("samples", drain_ring(&self->s.ring).samples, 1);
}

TEST_F(mode, stops_around_an_overflow_keep_the_count)
{
	step_through_overflow(self->s.fd, true);
}

/* If PMIs skid, the event stops between its record and the PMI for it. */
TEST_F(mode, stop_keeps_the_last_record)
{
	long n = PERIOD + pebs_shadow() + 1;

	cause(EXACT_A, 900);
	ASSERT_EQ(900, read_count(self->s.fd));
	fire(EXACT_A, n - 900);
	disable_event(self->s.fd);
	await_pmi();

	expect_count("count after a stop just past a record", read_count(self->s.fd), n, PERIOD);
	if (variant->mode != PEBS_PLAIN)
		EXPECT_VALUE("samples", drain_ring(&self->s.ring).samples, 1);
}

#define MSR_EVENT_SELECT0	0x186
#define MSR_FULL_WIDTH_PMC0	0x4c1
#define SELECT_ENABLED		0x400000
#define SELECT_EVENT		0xffff

/* Reload the counter of @event as the hardware does, but with no record. */
static void reload_counter(enum exact_event event)
{
	u64 select, start = -PERIOD & ((1ULL << 48) - 1);
	u64 wanted = SELECT_ENABLED | exact_config(event);
	const char *path = "/dev/cpu/0/msr";
	int fd;

	skip_if_confined("write to an MSR");
	fd = open(path, O_RDWR);
	if (fd < 0)
		die_or_skip("open", path);
	for (int i = 0; i < 8 && pread(fd, &select, 8, MSR_EVENT_SELECT0 + i) == 8; i++) {
		if ((select & (SELECT_ENABLED | SELECT_EVENT)) != wanted)
			continue;
		if (pwrite(fd, &start, 8, MSR_FULL_WIDTH_PMC0 + i) != 8)
			die_or_skip("write", path);
		close(fd);
		return;
	}
	die("no counter has the event");
}

FIXTURE(auto_reload) {
};

FIXTURE_VARIANT(auto_reload) {
	enum pebs_mode mode;
	const char *name;
};

PERF_VARIANT_ADD(auto_reload, large, PEBS_LARGE);
PERF_VARIANT_ADD(auto_reload, reload, PEBS_RELOAD);

FIXTURE_SETUP(auto_reload)
{
	begin_test(_metadata, variant->name);
	pebs_setup();
}

FIXTURE_TEARDOWN(auto_reload)
{
}

/*
 * The record of a KVM guest goes to the guest's buffer, so the host sees only
 * the reload. The write that stands in for it taints the kernel.
 */
TEST_F(auto_reload, unseen_reload_is_not_a_wrap)
{
	struct sampler s = start_sampler(EXACT_A, variant->mode, PERIOD);

	fire(EXACT_A, 900);
	ASSERT_EQ(900, read_count(s.fd));
	reload_counter(EXACT_A);
	fire(EXACT_A, 300);
	disable_event(s.fd);

	EXPECT_BETWEEN("count after a reload without a record", read_count(s.fd), 300,
		       PERIOD + 300);
}

/* With another event's record in the buffer, the drain leaves this event alone. */
PERF_TEST(unseen_reload_lowers_no_read_beside_a_record)
{
	struct sampler s;

	pebs_setup();
	start_sampler(EXACT_B, PEBS_LARGE, PERIOD);
	s = start_sampler(EXACT_A, PEBS_LARGE, PERIOD);
	fire(EXACT_A, 900);
	ASSERT_EQ(900, read_count(s.fd));
	reload_counter(EXACT_A);
	fire(EXACT_A, 300);
	fire(EXACT_B, PERIOD + pebs_shadow());

	EXPECT_BETWEEN("count after a reload without a record", read_count(s.fd), 900,
		       PERIOD + 300);
}

static void cause_a(long n)
{
	cause(EXACT_A, n);
}

/* Parent and child share a CPU, so the kernel may swap their contexts. */
TEST_F(mode, child_adds_its_periods)
{
	struct perf_event_attr attr = pebs_attr(EXACT_A, variant->mode, PERIOD);
	struct child child;
	int fd;

	unmap_ring(&self->s.ring);
	close(self->s.fd);

	attr.inherit = 1;
	fd = open_self(&attr, -1);
	enable_event(fd);
	child = child_start();

	cause_a(2300);
	child_call(&child, cause_a, 3300);
	expect_count("count with a live child", read_count(fd), 5600, PERIOD);

	child_call(&child, cause_a, 1200);
	child_exit(&child);
	expect_count("count after its exit", read_count(fd), 6800, PERIOD);
}

/* With adaptive PEBS, a precise_ip of 1 needs more than the basic record. */
PERF_TEST(records_are_read_after_cpu_hotplug)
{
	struct perf_event_attr attr;
	struct sampler s;

	use_pmu_of(1);
	pebs_setup();
	if (has_architectural_pebs())
		skip_test("no debug store; pebs_arch has the test for this CPU");
	attr = pebs_attr(EXACT_A, PEBS_LARGE, PERIOD);
	attr.precise_ip = 1;
	s = open_sampler(attr, 0, 1, -1);
	enable_event(s.fd);
	pin_to_cpu(1);

	pin_to_cpu(0);
	set_cpu_online(1, false);
	set_cpu_online(1, true);
	pin_to_cpu(1);
	cause(EXACT_A, 10500);

	expect_count("count after CPU offline and online", read_count(s.fd), 10500, PERIOD);
	EXPECT_VALUE("samples", drain_ring(&s.ring).samples, 10);
}

TEST_HARNESS_MAIN
