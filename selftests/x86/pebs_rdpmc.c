// SPDX-License-Identifier: GPL-2.0
/*
 * The documented RDPMC loop gives the same count as read().
 */
#include "../lib/pebs.h"
#include "../lib/sampling.h"

FIXTURE(rdpmc) {
	struct sampler s;
};

FIXTURE_VARIANT(rdpmc) {
	enum pebs_mode mode;
	u64 period;
	const char *name;
};

PERF_VARIANT_ADD(rdpmc, counting, PEBS_PLAIN, 0);
PERF_VARIANT_ADD(rdpmc, plain, PEBS_PLAIN, PERIOD);
PERF_VARIANT_ADD(rdpmc, reload, PEBS_RELOAD, PERIOD);
PERF_VARIANT_ADD(rdpmc, single, PEBS_SINGLE, PERIOD);

FIXTURE_SETUP(rdpmc)
{
	begin_test(_metadata, variant->name);
	sampler_setup(variant->mode);
	self->s = start_sampler(EXACT_A, variant->mode, variant->period);
}

FIXTURE_TEARDOWN(rdpmc)
{
}

TEST_F(rdpmc, counts_from_a_reset)
{
	fire(EXACT_A, 200);
	reset_event(self->s.fd);
	fire(EXACT_A, 500);

	EXPECT_VALUE("RDPMC count after a reset", rdpmc_count(&self->s.ring), 500);
	EXPECT_VALUE("read() after a reset", read_count(self->s.fd), 500);
}

TEST_F(rdpmc, is_unchanged_by_a_read)
{
	fire(EXACT_A, 200);
	EXPECT_VALUE("RDPMC count", rdpmc_count(&self->s.ring), 200);

	read_count(self->s.fd);
	fire(EXACT_A, 500);
	EXPECT_VALUE("RDPMC count after a read()", rdpmc_count(&self->s.ring), 700);
}

TEST_F(rdpmc, includes_every_period)
{
	cause(EXACT_A, 3500);
	expect_count("RDPMC count after samples", rdpmc_count(&self->s.ring), 3500, PERIOD);

	sleep_for(100 * USEC);
	cause(EXACT_A, 200);
	expect_count("RDPMC count after a context switch", rdpmc_count(&self->s.ring), 3700,
		     PERIOD);
}

/* The loop of a reader that doesn't sign extend, like some versions of libperf. */
static s64 unsigned_rdpmc_count(const struct ring *ring)
{
	const struct perf_event_mmap_page *page = ring->page;
	long tries = 0;
	u64 count;
	u32 seq;

	do {
		check_bound(tries++, 100000, "the read of the user page");
		seq = __atomic_load_n(&page->lock, __ATOMIC_RELAXED);
		__atomic_signal_fence(__ATOMIC_SEQ_CST);

		if (!page->cap_user_rdpmc || !page->index)
			skip_test("the kernel doesn't offer RDPMC for the event");
		count = page->offset + (rdpmc(page->index - 1) & ~0ULL >> (64 - page->pmc_width));

		__atomic_signal_fence(__ATOMIC_SEQ_CST);
	} while (__atomic_load_n(&page->lock, __ATOMIC_RELAXED) != seq);

	return count;
}

PERF_TEST(unsigned_reader_counts_from_a_reset)
{
	struct sampler s;

	sampler_setup(PEBS_PLAIN);
	s = start_sampler(EXACT_A, PEBS_PLAIN, 0);
	fire(EXACT_A, 700);
	reset_event(s.fd);
	fire(EXACT_A, 500);

	EXPECT_VALUE("zero extended count after a reset", unsigned_rdpmc_count(&s.ring), 500);
}

/* The end of the throttle writes the page from what the read has left. */
PERF_TEST(is_unchanged_by_a_read_in_a_throttle)
{
	struct perf_event_attr attr;
	struct sampler member;
	struct leader leader;

	pebs_setup();
	throttle_every_sample();
	require_group_throttle();
	leader = open_leader(pebs_attr(EXACT_A, PEBS_RELOAD, PERIOD), 0, -1);
	attr = pebs_attr(EXACT_B, PEBS_RELOAD, LONG_PERIOD);
	attr.disabled = 0;
	member = open_sampler(attr, 0, -1, leader.fd);
	enable_event(leader.fd);

	fire(EXACT_B, 500);
	for (int i = 0; !is_throttled(&leader); i++) {
		check_bound(i, 100, "the wait for a throttle");
		cause(EXACT_A, PERIOD);
	}
	read_count(member.fd);
	ASSERT_TRUE(spin_until_unthrottled(&leader));
	fire(EXACT_B, 100);

	EXPECT_VALUE("RDPMC count", rdpmc_count(&member.ring), 600);
}

/* Userspace can't see how often the hardware has reloaded the counter. */
PERF_TEST(is_not_offered_with_large_pebs)
{
	struct sampler counting, large;

	pebs_setup();
	counting = start_sampler(EXACT_B, PEBS_PLAIN, 0);
	if (!counting.ring.page->cap_user_rdpmc)
		skip_test("the kernel doesn't offer RDPMC at all");

	large = start_sampler(EXACT_A, PEBS_LARGE, PERIOD);
	EXPECT_VALUE("cap_user_rdpmc", large.ring.page->cap_user_rdpmc, 0);
	EXPECT_VALUE("index", large.ring.page->index, 0);
}

TEST_HARNESS_MAIN
