// SPDX-License-Identifier: GPL-2.0
/*
 * A sample's branch stack has the last branches of its task that pass its event's filter.
 */
#include "../lib/branches.h"
#include "../lib/ticks.h"

#include <sys/utsname.h>

#define PERIOD		4000

#define TYPED		(PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_TYPE_SAVE)

struct stack {
	u64 ip;
	u64 nr;
	struct perf_branch_entry entry[64];
};

struct sampler {
	int fd;
	struct ring ring;
};

/* BR_INST_RETIRED.NEAR_CALL and NEAR_TAKEN, up to Lunar Lake and after it. Both are precise. */
static const struct codes {
	u64 calls, taken;
} known_codes[] = { { 0x02c4, 0x20c4 }, { 0x30c4, 0xfbc4 } }, *codes;

static long depth;

static bool counts_calls(u64 config)
{
	struct perf_event_attr attr = user_raw_attr(config);
	int fd = open_self(&attr, -1);
	u64 count;

	call_in_a_loop(PERIOD);
	count = read_count(fd);
	close(fd);
	return count / PERIOD == 1;
}

static void require_lbr(void)
{
	char text[16] = "";

	if (is_intel())
		try_read_file(pmu_path("caps/branches"), text, sizeof(text));
	depth = atol(text);
	if (!depth)
		skip_test("the CPU has no LBR");
	pin_to_cpu(0);
	for (codes = known_codes; !counts_calls(codes->calls);) {
		if (++codes == known_codes + ARRAY_SIZE(known_codes))
			skip_test("no known event counts calls");
	}
	run_realtime();
	set_max_sample_rate(100000);
}

static struct perf_event_attr lbr_attr(u64 filter)
{
	struct perf_event_attr attr = user_raw_attr(codes->calls);

	attr.disabled = 1;
	attr.sample_period = PERIOD;
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_BRANCH_STACK;
	attr.branch_sample_type = filter | PERF_SAMPLE_BRANCH_USER;
	return attr;
}

static struct sampler start(struct perf_event_attr attr, pid_t pid)
{
	struct sampler s = { .fd = open_event(&attr, pid, 0, -1) };

	s.ring = map_ring(s.fd, 8);
	enable_event(s.fd);
	return s;
}

/* Stop the event, and return its first sample. */
static struct stack first_stack(struct sampler *s)
{
	struct record record = {};
	struct stack stack;

	disable_event(s->fd);
	errno = 0;
	if (!next_record(&s->ring, &record) || record.header.type != PERF_RECORD_SAMPLE)
		die("no sample");
	memcpy(&stack, record.body, sizeof(stack));
	return stack;
}

/* The branches of call_in_a_loop(), the newest first. */
static const struct branch {
	const char *from, *to;
	int type;
} round_branches[] = {
	{ round_jump, round_call, PERF_BR_COND },
	{ round_leaf, round_back, PERF_BR_RET },
	{ round_call, round_leaf, PERF_BR_CALL },
};

/* The stack must be full of the @nr branches at @cycle, in turn. Returns how many have a type. */
static long expect_cycle(struct sampler *s, const struct branch *cycle, int nr)
{
	struct stack stack = first_stack(s);
	long right = 0, typed = 0;
	int first = 0;

	while (first < nr - 1 && ADDRESS(cycle[first].from) != stack.entry[0].from)
		first++;
	for (u64 i = 0; i < stack.nr; i++) {
		const struct branch *branch = &cycle[(first + i) % nr];

		right += stack.entry[i].from == ADDRESS(branch->from) &&
			 stack.entry[i].to == ADDRESS(branch->to);
		typed += stack.entry[i].type == branch->type;
	}
	EXPECT_VALUE("entries", stack.nr, depth);
	EXPECT_VALUE("entries with the right addresses", right, depth);
	return typed;
}

static void sample_once(void)
{
	/* The return from an interrupt is a branch too, and would take an entry. */
	keep_clear_of_tick(50 * USEC);
	call_in_a_loop(PERIOD * 7 / 4);
}

FIXTURE(lbr) {
};

FIXTURE_VARIANT(lbr) {
	int precise_ip;
	const char *name;
};

PERF_VARIANT_ADD(lbr, plain, 0);
/* From Ice Lake on, the stack is in the PEBS record. */
PERF_VARIANT_ADD(lbr, pebs, 2);

FIXTURE_SETUP(lbr)
{
	begin_test(_metadata, variant->name);
	require_lbr();
}

FIXTURE_TEARDOWN(lbr)
{
}

static struct sampler start_filter(u64 filter, int precise_ip, bool pinned)
{
	struct perf_event_attr attr = lbr_attr(filter);

	attr.precise_ip = precise_ip;
	attr.pinned = pinned;
	return start(attr, 0);
}

TEST_F(lbr, stack_has_the_last_branches)
{
	struct sampler s = start_filter(TYPED, variant->precise_ip, false);

	sample_once();
	EXPECT_VALUE("entries with their type", expect_cycle(&s, round_branches, 3), depth);
}

TEST_F(lbr, filter_picks_one_kind)
{
	static const u64 filters[] = {
		PERF_SAMPLE_BRANCH_COND, PERF_SAMPLE_BRANCH_ANY_RETURN, PERF_SAMPLE_BRANCH_ANY_CALL,
	};

	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		struct sampler s = start_filter(filters[i], variant->precise_ip, false);

		sample_once();
		expect_cycle(&s, &round_branches[i], 1);
	}
}

TEST_F(lbr, event_that_does_not_fit_has_no_effect)
{
	struct sampler s = start_filter(PERF_SAMPLE_BRANCH_ANY, variant->precise_ip, true);
	struct sampler other = start_filter(PERF_SAMPLE_BRANCH_ANY_CALL, 0, false);

	sample_once();
	EXPECT_VALUE("running time of the other", read_event(other.fd).running, 0);
	expect_cycle(&s, round_branches, 3);
}

TEST_F(lbr, event_that_has_stopped_has_no_effect)
{
	struct sampler s = start_filter(TYPED, variant->precise_ip, true);

	disable_event(start_filter(PERF_SAMPLE_BRANCH_ANY, 0, false).fd);
	sample_once();
	EXPECT_VALUE("entries with their type", expect_cycle(&s, round_branches, 3), depth);
}

TEST_F(lbr, events_that_run_together_have_their_own_filters)
{
	struct sampler s = start_filter(TYPED, variant->precise_ip, true);
	struct sampler other = start_filter(PERF_SAMPLE_BRANCH_ANY, 0, false);

	sample_once();
	EXPECT_VALUE("entries with their type", expect_cycle(&s, round_branches, 3), depth);
	/* The architectural LBR records the types, so every event gets them. */
	EXPECT_VALUE("the other's entries with one", expect_cycle(&other, round_branches, 3),
		     has_architectural_lbr() ? depth : 0);
}

TEST_F(lbr, types_outlast_a_third_event)
{
	struct sampler s = start_filter(TYPED, variant->precise_ip, true);

	start_filter(PERF_SAMPLE_BRANCH_ANY, 0, false);
	disable_event(start_filter(TYPED, 0, false).fd);
	sample_once();
	EXPECT_VALUE("entries with their type", expect_cycle(&s, round_branches, 3), depth);
}

/* Its first sample is in the loop of sleep_and_branch(). */
static struct perf_event_attr call_stack_attr(void)
{
	struct perf_event_attr attr = lbr_attr(PERF_SAMPLE_BRANCH_CALL_STACK);

	attr.config = codes->taken;
	attr.sample_period = 3 * PERIOD;
	return attr;
}

static void expect_call_stack(struct sampler *s)
{
	struct stack stack = first_stack(s);

	EXPECT_BETWEEN("address", stack.ip, ADDRESS(loop_top), ADDRESS(loop_jump));
	if (!EXPECT_AT_LEAST("calls on the stack", stack.nr, 3))
		return;
	EXPECT_VALUE("last call", stack.entry[0].from, ADDRESS(inner_call));
	EXPECT_VALUE("its target", stack.entry[0].to, ADDRESS(innermost));
	EXPECT_VALUE("call before it", stack.entry[1].from, ADDRESS(outer_call));
	EXPECT_VALUE("target of the first", stack.entry[2].to, ADDRESS(sleep_and_branch));
}

static void sample_call_stack(pid_t pid, int precise_ip)
{
	struct perf_event_attr attr = call_stack_attr();
	struct sampler s;

	attr.precise_ip = precise_ip;
	s = start(attr, pid);
	/* These calls have returned, so they are not on the stack. */
	call_in_a_loop(100);
	sleep_and_branch(5 * PERIOD);
	expect_call_stack(&s);
}

TEST_F(lbr, call_stack_outlasts_a_switch)
{
	sample_call_stack(0, variant->precise_ip);
}

static void call_deeper(int calls, step_fn *step, long arg)
{
	void (*deeper)(int calls, step_fn *step, long arg) = call_deeper;

	/* No inlining */
	asm("" : "+r" (deeper));
	if (calls)
		deeper(calls - 1, step, arg);
	else
		step(arg);
	/* No tail call */
	asm volatile("");
}

static void switch_to(long child)
{
	child_call((struct child *)child, take_branches, 1);
}

/* The child's own event uses the LBR in between, so the stack has to be restored. */
PERF_TEST(call_stack_forgets_an_earlier_switch)
{
	struct child child;
	struct sampler s;
	struct stack stack;

	require_lbr();
	child = child_start();
	start(call_stack_attr(), child.pid);
	s = start(call_stack_attr(), 0);
	call_deeper(15, switch_to, (long)&child);
	call_deeper(0, switch_to, (long)&child);
	take_branches(5 * PERIOD);

	stack = first_stack(&s);
	EXPECT_VALUE("calls on the stack", stack.nr, 1);
	EXPECT_VALUE("target of the last", stack.entry[0].to, ADDRESS(take_branches));
}

static void require_stack_in_the_task(const char *why)
{
	struct utsname name;

	if (uname(&name) || strverscmp(name.release, "6.15") < 0)
		skip_test("before Linux 6.15, %s", why);
}

static void require_stacks_for_cpu_events(void)
{
	require_stack_in_the_task("only a task's own event saves its stack");
}

enum intruder { EXITS, EXITS_AFTER_A_SWAP, EXITS_UNDER_A_CPU_EVENT, DISABLES };

static void exit_at_once(long fd)
{
	_exit(0);
}

static void disable_and_exit(long fd)
{
	disable_event(fd);
	_exit(0);
}

/* This takes few branches in user mode. */
static void work_in_the_kernel(long ns)
{
	const size_t size = 1 << 20;

	for (u64 end = now() + ns; now() < end;)
		munmap(mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0), size);
}

/* Wait for a byte, fill the LBR with calls, and leave it without a context switch. */
static void intrude(enum intruder kind, int go)
{
	struct perf_event_attr attr = call_stack_attr();
	int fd;
	char c;

	attr.inherit = kind == EXITS_AFTER_A_SWAP;
	fd = kind == EXITS_UNDER_A_CPU_EVENT ? -1 : start(attr, 0).fd;
	/* The switch to the child swaps the contexts. The parent must not run again. */
	if (kind == EXITS_AFTER_A_SWAP && fork())
		pause();
	/* The kernel resets the LBR only for an event that has never run. */
	if (kind == DISABLES)
		disable_event(fd);
	if (read(go, &c, 1) != 1)
		_exit(1);
	if (kind == DISABLES)
		enable_event(fd);
	/* Outlast the other's sleep, or the idle task would reset the LBR in between. */
	if (kind == EXITS_UNDER_A_CPU_EVENT)
		work_in_the_kernel(2000 * USEC);
	call_deeper(depth, kind == DISABLES ? disable_and_exit : exit_at_once, fd);
}

/* The intruder runs while the caller sleeps. */
static void sleep_through(enum intruder kind)
{
	struct sampler s = {};
	int go[2];
	pid_t pid;

	require_lbr();
	if (kind == EXITS_UNDER_A_CPU_EVENT) {
		require_stacks_for_cpu_events();
		s = start(call_stack_attr(), -1);
	}
	if (pipe(go))
		die("pipe");
	pid = fork();
	if (pid < 0)
		die("fork");
	if (!pid)
		intrude(kind, go[0]);
	sleep_for(5000 * USEC);

	if (kind != EXITS_UNDER_A_CPU_EVENT)
		s = start(call_stack_attr(), 0);
	if (write(go[1], "", 1) != 1)
		die("write");
	sleep_and_branch(5 * PERIOD);
	expect_call_stack(&s);
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

PERF_TEST(call_stack_outlasts_an_exit)
{
	sleep_through(EXITS);
}

PERF_TEST(call_stack_outlasts_an_exit_after_a_swap)
{
	sleep_through(EXITS_AFTER_A_SWAP);
}

PERF_TEST(call_stack_outlasts_a_disable)
{
	sleep_through(DISABLES);
}

PERF_TEST(call_stack_of_a_cpu_event_outlasts_a_switch)
{
	require_lbr();
	require_stacks_for_cpu_events();
	sample_call_stack(-1, 0);
}

PERF_TEST(call_stack_of_a_cpu_event_outlasts_an_exit)
{
	sleep_through(EXITS_UNDER_A_CPU_EVENT);
}

/* The child runs with its parent's events, because their contexts are swapped. */
static void sample_a_child(bool beside_another_filter)
{
	struct perf_event_attr attr;
	struct sampler s;
	pid_t pid;

	require_lbr();
	attr = call_stack_attr();
	attr.inherit = 1;
	attr.pinned = beside_another_filter;
	s = start(attr, 0);
	if (beside_another_filter) {
		attr.pinned = 0;
		attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY;
		start(attr, 0);
	}
	pid = fork();
	if (pid < 0)
		die("fork");
	if (!pid) {
		if (beside_another_filter)
			sleep_for(20000 * USEC);
		sleep_and_branch(5 * PERIOD);
		_exit(0);
	}
	if (beside_another_filter)
		sleep_for(5000 * USEC);
	waitpid(pid, NULL, 0);
	expect_call_stack(&s);
}

PERF_TEST(call_stack_of_a_child_outlasts_a_switch)
{
	sample_a_child(false);
}

/* The other event never fits. The child's own events have run before its stack is saved. */
PERF_TEST(call_stack_of_a_child_beside_another_filter)
{
	sample_a_child(true);
}

/*
 * An open fault. The swaps hand the first child's events to the parent, and on
 * to a second child. When that exits, they free the first one's saved stack.
 */
PERF_TEST(call_stack_is_lost_when_a_relative_exits)
{
	struct perf_event_attr attr;
	struct sampler s;
	pid_t first, second;
	int go[2];
	char c;

	require_lbr();
	require_stack_in_the_task("the saved stack is part of the context");
	attr = call_stack_attr();
	attr.inherit = 1;
	s = start(attr, 0);
	if (pipe(go))
		die("pipe");
	first = fork();
	if (first < 0)
		die("fork");
	if (!first) {
		if (read(go[0], &c, 1) == 1)
			sleep_and_branch(5 * PERIOD);
		_exit(0);
	}
	/* The child waits in turn, so the parent comes back without a swap. */
	sleep_for(5000 * USEC);
	second = fork();
	if (second < 0)
		die("fork");
	if (!second)
		_exit(0);
	waitpid(second, NULL, 0);

	if (write(go[1], "", 1) != 1)
		die("write");
	waitpid(first, NULL, 0);
	EXPECT_VALUE("calls on the stack, of three or more", first_stack(&s).nr, 0);
}

TEST_HARNESS_MAIN
