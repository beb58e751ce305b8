// SPDX-License-Identifier: GPL-2.0
/*
 * PERF_EVENT_IOC_MODIFY_ATTRIBUTES reaches a task that is being forked meanwhile.
 */
#include "../lib/shots.h"

#include <linux/hw_breakpoint.h>

/* Events that a fork copies after the breakpoint. */
#define NR_LATER	8
#define MOST_FORKS	100
#define NR_HITS		4
#define LEAST_STEP	128

static long watched[2];

static struct race {
	int gun;
	int go[2];		/* a pipe that tells the new task which word is watched */
	bool modified;
} *race;

static struct perf_event_attr watch_attr(int word)
{
	struct perf_event_attr attr = event_attr(PERF_TYPE_BREAKPOINT, 0);

	attr.inherit = 1;
	attr.pinned = 1;	/* so that it is copied first */
	attr.exclude_kernel = 1;
	attr.bp_addr = (unsigned long)&watched[word];
	attr.bp_type = word ? HW_BREAKPOINT_RW : HW_BREAKPOINT_W;
	attr.bp_len = word ? HW_BREAKPOINT_LEN_8 : HW_BREAKPOINT_LEN_1;
	return attr;
}

/* One access that only the new address, type and length together can see. */
static void touch_watched_word(void)
{
	char word;

	if (read(race->go[0], &word, 1) != 1)
		die("waiting for the change");
	if (word)
		__atomic_load_n((char *)&watched[1] + 7, __ATOMIC_RELAXED);
	else
		__atomic_store_n((char *)&watched[0], 1, __ATOMIC_RELAXED);
}

static void fork_under_fire(long unused)
{
	pid_t pid;

	pid = fork();
	if (pid < 0)
		die("fork");
	if (!pid) {
		touch_watched_word();
		_exit(0);
	}
	for (long round = 0; !__atomic_load_n(&race->modified, __ATOMIC_RELAXED); round++)
		check_bound(round, BLANK_PERIOD, "the wait for the PMI");
	waitpid(pid, NULL, 0);
}

/* Every new event, copies included, takes the next id. */
static u64 next_event_id(void)
{
	struct perf_event_attr attr = sw_attr(PERF_COUNT_SW_DUMMY);
	int fd = open_event(&attr, -1, 0, -1);
	u64 id = event_id(fd);

	close_fd(fd);
	return id;
}

/* Preempt a fork after @insns, and move the breakpoint. Returns the copies that it had begun. */
static long modify_in_a_fork(struct child *forker, long insns, int fd, char word)
{
	struct pollfd pollfd = { .fd = race->gun, .events = POLLIN };
	struct perf_event_attr attr = watch_attr(word);
	u64 last = next_event_id();
	long copies;

	race->modified = false;
	set_period(race->gun, insns);
	poll_event(race->gun);
	event_ioctl(race->gun, PERF_EVENT_IOC_REFRESH, 1);
	child_begin(forker, fork_under_fire, 0);
	if (poll(&pollfd, 1, 10000) != 1)
		die("waiting for the PMI");

	event_ioctl(fd, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, (unsigned long)&attr);
	copies = next_event_id() - last - 1;
	race->modified = true;
	if (write(race->go[1], &word, 1) != 1)
		die("releasing the new task");
	child_wait(forker);
	return copies;
}

/*
 * The aim closes in on the moment at which the breakpoint's copy takes its id.
 * Forks differ in length, so it widens its steps again if it keeps going one way.
 */
PERF_TEST(modify_reaches_a_fork_in_progress)
{
	long insns = 4096, step = insns, missed = 0, caught = 0, hits = 0, streak = 0;
	struct perf_event_attr attr = watch_attr(1);
	bool overshot = false, was_late = false;
	struct child forker;
	int fd;

	require_exact_events();
	pin_to_cpu(0);
	block_context_swap();
	fd = open_self(&attr, -1);
	attr = sw_attr(PERF_COUNT_SW_DUMMY);
	attr.inherit = 1;
	for (int i = 0; i < NR_LATER; i++)
		open_self(&attr, -1);

	race = shared_alloc(sizeof(*race));
	ASSERT_EQ(pipe(race->go), 0);
	forker = child_start();
	block_context_swap_of(forker.pid);
	attr = gun_attr();
	attr.wakeup_events = 1;
	race->gun = open_event(&attr, forker.pid, -1, -1);
	map_ring(race->gun, 8);
	run_realtime();

	for (int i = 0; i < MOST_FORKS && hits < NR_HITS; i++) {
		u64 before = read_count(fd);
		long copies = modify_in_a_fork(&forker, insns, fd, i % 2);

		missed += read_count(fd) - before != 1;
		caught += copies && copies <= NR_LATER;
		hits += copies == 1;
		overshot |= copies;
		streak = was_late == !!copies ? streak + 1 : 0;
		was_late = copies;
		if (!overshot)
			step = insns;
		else if (streak > 2)
			step *= 2;
		else if (step > LEAST_STEP)
			step /= 2;
		insns += copies ? -fewer(step, insns / 2) : step;
	}

	EXPECT_VALUE("new tasks that keep the old breakpoint", missed, 0);
	if (!caught)
		skip_test("cannot preempt a fork among its copies");
}

TEST_HARNESS_MAIN
