// SPDX-License-Identifier: GPL-2.0
/*
 * A PMI that lands inside a read or a stop changes no result.
 *
 * Each test causes an overflow and then waits a little longer in each round, so
 * that a PMI with skid lands on each instruction of the operation in turn.
 */
#include "../lib/pebs.h"

#define SHORT_PERIOD	100

static void overflow_and_stop(int fd, long wait)
{
	enable_event(fd);
	fire(EXACT_A, SHORT_PERIOD + pebs_shadow());
	delay(wait);
	disable_event(fd);
	await_pmi();
}

/* The update in a read notices a PMI only if that changes hw.prev_count. */
PERF_TEST(read_counts_a_period_once)
{
	long wrong = 0;
	struct sampler s;

	sampler_setup(PEBS_PLAIN);
	set_max_sample_rate(1000000);
	s = start_sampler(EXACT_A, PEBS_PLAIN, SHORT_PERIOD);
	for (long i = 0; i <= pmi_skid(); i++) {
		u64 start = read_count(s.fd);

		fire(EXACT_A, SHORT_PERIOD);
		delay(i);
		read_count(s.fd);
		await_pmi();
		wrong += read_count(s.fd) - start != SHORT_PERIOD;
	}

	EXPECT_VALUE("periods with a wrong count", wrong, 0);
}

/* The PMI finds the buffer drained by the read, and updates the event as well. */
PERF_TEST(read_of_a_reloaded_event_counts_once)
{
	long events = SHORT_PERIOD + 7, wrong = 0;
	struct sampler s;

	pebs_setup();
	set_max_sample_rate(1000000);
	s = start_sampler(EXACT_A, PEBS_RELOAD, SHORT_PERIOD);
	for (long i = 0; i <= pmi_skid(); i++) {
		u64 start = read_count(s.fd);

		fire(EXACT_A, events);
		delay(i);
		read_count(s.fd);
		await_pmi();
		wrong += read_count(s.fd) - start > events;
	}

	EXPECT_VALUE("reads that counted too much", wrong, 0);
}

PERF_TEST(stop_takes_a_record_once)
{
	long rounds = pmi_skid() + 1, events = rounds * (SHORT_PERIOD + pebs_shadow());
	struct sampler s;
	u64 samples = 0;

	pebs_setup();
	set_max_sample_rate(1000000);
	s = open_sampler(pebs_attr(EXACT_A, PEBS_RELOAD, SHORT_PERIOD), 0, -1, -1);
	for (long i = 0; i < rounds; i++) {
		overflow_and_stop(s.fd, i);
		samples += drain_ring(&s.ring).samples;
	}

	EXPECT_BETWEEN("samples", samples, rounds, events / SHORT_PERIOD);
	EXPECT_BETWEEN("count", read_count(s.fd), rounds * SHORT_PERIOD, events);
}

/* Only the overflow handler sends a signal, so a drain in the stop would send none. */
PERF_TEST(stop_takes_no_sample_past_the_overflow_handler)
{
	const struct timespec no_wait = {};
	long unsignalled = 0;
	struct sampler s;
	sigset_t io;

	pebs_setup();
	sigemptyset(&io);
	sigaddset(&io, SIGIO);
	ASSERT_EQ(0, sigprocmask(SIG_BLOCK, &io, NULL));
	s = open_sampler(pebs_attr(EXACT_A, PEBS_RELOAD, SHORT_PERIOD), 0, -1, -1);
	ASSERT_EQ(0, fcntl(s.fd, F_SETOWN, getpid()));
	ASSERT_EQ(0, fcntl(s.fd, F_SETFL, O_ASYNC));

	/* The last PMI comes before the stop, so that any kernel takes a sample. */
	for (long i = 0, samples; i <= 10; i++) {
		bool signalled;

		overflow_and_stop(s.fd, i * pmi_skid() / 10);
		signalled = sigtimedwait(&io, NULL, &no_wait) == SIGIO;
		samples = drain_ring(&s.ring).samples;
		unsignalled += samples && !signalled;
		ASSERT_TRUE(samples || i < 10);
	}

	EXPECT_VALUE("samples without a signal", unsignalled, 0);
}

/* The PMI of a plain member throttles the group while a read drains the other's record. */
static void expect_records_across_throttles(bool pebs_leads)
{
	struct perf_event_attr large = pebs_attr(EXACT_B, PEBS_LARGE, SHORT_PERIOD);
	struct perf_event_attr plain = pebs_attr(EXACT_A, PEBS_PLAIN, SHORT_PERIOD);
	long events = SHORT_PERIOD + pebs_shadow(), rounds = 0, samples = 0, throttles = 0;
	struct sampler member[2], *pebs = &member[!pebs_leads], *other = &member[pebs_leads];

	pebs_setup();
	set_max_sample_rate(1);
	large.disabled = pebs_leads;
	plain.disabled = !pebs_leads;
	member[0] = open_sampler(pebs_leads ? large : plain, 0, -1, -1);
	member[1] = open_sampler(pebs_leads ? plain : large, 0, -1, member[0].fd);
	enable_event(member[0].fd);

	for (long i = pmi_skid() + 30; i >= 0; i -= 3, rounds++) {
		struct ring_totals totals;

		fire(EXACT_B, events);
		fire(EXACT_A, SHORT_PERIOD);
		delay(i);
		read_count(pebs->fd);
		delay(pmi_skid());
		/* This ends the throttle. */
		set_period(other->fd, SHORT_PERIOD);

		totals = drain_ring(&pebs->ring);
		samples += totals.samples;
		throttles += totals.throttles + drain_ring(&other->ring).throttles;
	}

	errno = 0;
	if (throttles < rounds / 2)
		die("only %ld throttles in %ld rounds", throttles, rounds);
	EXPECT_BETWEEN("samples", samples, rounds, rounds * events / SHORT_PERIOD);
	EXPECT_BETWEEN("count", read_count(pebs->fd), rounds * SHORT_PERIOD, rounds * events);
}

PERF_TEST(throttle_inside_a_drain_keeps_a_siblings_record)
{
	expect_records_across_throttles(false);
}

PERF_TEST(throttle_inside_a_drain_keeps_a_leaders_record)
{
	expect_records_across_throttles(true);
}

static long kernel_warnings(void)
{
	const char *path = "/sys/kernel/warn_count";
	char text[32] = "";

	if (!try_read_file(path, text, sizeof(text)))
		die_or_skip("read", path);
	return atol(text);
}

FIXTURE(leader) {
};

FIXTURE_VARIANT(leader) {
	enum pebs_mode mode;
	const char *name;
};

PERF_VARIANT_ADD(leader, plain, PEBS_PLAIN);
PERF_VARIANT_ADD(leader, reload, PEBS_RELOAD);

FIXTURE_SETUP(leader)
{
	const char *path = "/sys/kernel/debug/clear_warn_once";

	begin_test(_metadata, variant->name);
	sampler_setup(variant->mode);
	if (!try_write_file(path, "1"))
		die_or_skip("write", path);
}

FIXTURE_TEARDOWN(leader)
{
}

/* Each PMI throttles, and so stops an event that is being stopped already. */
TEST_F(leader, throttle_inside_a_stop_does_not_warn)
{
	/* On AMD, two overflows in one NMI can warn for another reason; see sampling_amd.c. */
	struct perf_event_attr sibling = pebs_attr(is_amd() ? EXACT_B : EXACT_A, PEBS_PLAIN,
						   SHORT_PERIOD);
	long before = kernel_warnings();
	u64 throttles = 0;
	struct sampler s;

	s = open_sampler(pebs_attr(EXACT_A, variant->mode, SHORT_PERIOD), 0, -1, -1);
	sibling.disabled = 0;
	open_self(&sibling, s.fd);
	set_max_sample_rate(1);
	/* The early PMIs come first, because it may take two to start the throttling. */
	for (long i = pmi_skid() + 10; i >= 0; i--) {
		overflow_and_stop(s.fd, i);
		throttles += drain_ring(&s.ring).throttles;
	}

	ASSERT_GT(throttles, 0);
	EXPECT_VALUE("kernel warnings", kernel_warnings() - before, 0);
}

TEST_HARNESS_MAIN
