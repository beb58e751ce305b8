// SPDX-License-Identifier: GPL-2.0
/*
 * The user page is right after a write of it that was interrupted by another.
 */
#include "../lib/shots.h"

static void reset_under_fire(bool stops)
{
	struct perf_event_attr attr = gun_attr();
	s64 before, page, after;
	struct shots shots;
	long wrong = 0, judged = 0;
	u32 writes;

	shots_setup();
	shots = plan_shots(open_self(&attr, -1), 32);
	shots.stops = stops;

	while (next_shot(&shots)) {
		begin_shot(&shots);
		reset_event(shots.gun);
		await_shot(&shots);

		/* A read leaves the page as it is. */
		writes = __atomic_load_n(&shots.ring.page->lock, __ATOMIC_ACQUIRE);
		before = read_count(shots.gun);
		try_rdpmc_count(&shots.ring, &page);
		writes = __atomic_load_n(&shots.ring.page->lock, __ATOMIC_ACQUIRE) - writes;
		disable_event(shots.gun);
		after = read_count(shots.gun);

		/* After a tick, a second PMI can land in the read. That is for read_pmi.c. */
		if (writes)
			continue;
		judged++;
		/* Leave out the counter's sign extension, which has tests of its own. */
		wrong += (u32)(page - before) > after - before;
	}

	EXPECT_VALUE("wrong counts by the user page", wrong, 0);
	EXPECT_AT_LEAST("judged shots", judged, shots.fired / 2);
	EXPECT_AT_LEAST("PMIs", drain_ring(&shots.ring).samples, shots.fired / 2);
}

PERF_TEST(is_right_after_a_pmi_in_a_reset)
{
	reset_under_fire(false);
}

/* An interrupt takes the event off the PMU, as a rotation does. */
PERF_TEST(is_right_after_a_stop_in_a_reset)
{
	reset_under_fire(true);
}

TEST_HARNESS_MAIN
