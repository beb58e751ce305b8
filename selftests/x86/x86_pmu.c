// SPDX-License-Identifier: GPL-2.0
/*
 * The x86 PMU does what its files in sysfs say, and refuses what it can't count.
 */
#include "../lib/x86.h"

#include <setjmp.h>

static const char *pmu_file(const char *name)
{
	static char text[128];

	if (!try_read_file(pmu_path(name), text, sizeof(text)))
		die_or_skip("read", pmu_path(name));
	return text;
}

static int open_error(struct perf_event_attr attr, int group)
{
	return try_open_event(&attr, 0, -1, group, 0) < 0 ? errno : 0;
}

FIXTURE(x86) {
};

FIXTURE_SETUP(x86)
{
	begin_test(_metadata, "");
	require_exact_events();
	pin_to_cpu(0);
}

FIXTURE_TEARDOWN(x86)
{
}

TEST_F(x86, sysfs_code_counts_what_the_generic_event_does)
{
	struct perf_event_attr generic = counter_attr(), raw = generic;
	struct reading reading;
	int leader;

	if (sscanf(pmu_file("events/branch-instructions"), "event=%llx", &raw.config) != 1)
		die("no event code in sysfs");
	raw.type = atoi(pmu_file("type"));
	generic.disabled = 1;
	generic.read_format |= PERF_FORMAT_GROUP;
	leader = open_self(&generic, -1);
	open_self(&raw, leader);

	enable_event(leader);
	fire(EXACT_A, 1000);
	disable_event(leader);

	reading = read_event(leader);
	ASSERT_GE(reading.count, 1000);
	EXPECT_VALUE("branches by the raw code", reading.member[1].count, reading.count);
}

TEST_F(x86, cache_event_is_the_raw_event_behind_it)
{
	/* AMD's branch predictor is read for each branch, and Intel's data cache for each load. */
	struct perf_event_attr attr = user_raw_attr(is_amd() ? 0x00c2 : 0x81d0), cache = attr;
	struct reading reading;
	int leader;

	cache.type = PERF_TYPE_HW_CACHE;
	cache.config = (is_amd() ? PERF_COUNT_HW_CACHE_BPU : PERF_COUNT_HW_CACHE_L1D) |
		       PERF_COUNT_HW_CACHE_OP_READ << 8 | PERF_COUNT_HW_CACHE_RESULT_ACCESS << 16;
	attr.disabled = 1;
	attr.read_format |= PERF_FORMAT_GROUP;
	leader = open_self(&attr, -1);
	open_self(&cache, leader);

	enable_event(leader);
	run_insn(INSN_SPLIT_LOAD, 1000);
	disable_event(leader);

	reading = read_event(leader);
	ASSERT_GE(reading.count, 1000);
	EXPECT_VALUE("accesses", reading.member[1].count, reading.count);
}

TEST_F(x86, unknown_events_are_refused)
{
	u64 l1i_write = PERF_COUNT_HW_CACHE_L1I | PERF_COUNT_HW_CACHE_OP_WRITE << 8;
	u64 offcore = 0x01b7;
	struct perf_event_attr attr = event_attr(PERF_TYPE_RAW, offcore);

	EXPECT_VALUE("generic event", open_error(hw_attr(PERF_COUNT_HW_MAX), -1), EINVAL);
	EXPECT_VALUE("cache", open_error(event_attr(PERF_TYPE_HW_CACHE, 0xff), -1), EINVAL);
	EXPECT_VALUE("operation", open_error(event_attr(PERF_TYPE_HW_CACHE, 0xff00), -1), EINVAL);
	EXPECT_VALUE("result", open_error(event_attr(PERF_TYPE_HW_CACHE, 0xff0000), -1), EINVAL);
	EXPECT_VALUE("write to the instruction cache",
		     open_error(event_attr(PERF_TYPE_HW_CACHE, l1i_write), -1), EINVAL);

	attr.config1 = -1ULL;
	if (!access(pmu_path("format/offcore_rsp"), F_OK) && pmu_is("skylake"))
		EXPECT_VALUE("reserved offcore bits", open_error(attr, -1), EINVAL);
}

TEST_F(x86, precision_goes_as_far_as_sysfs_says)
{
	struct perf_event_attr attr = hw_attr(PERF_COUNT_HW_CPU_CYCLES);
	int most = atoi(pmu_file("caps/max_precise"));

	/* AMD's driver passes precise events on to IBS, which has cycles but not this one. */
	if (is_amd())
		attr = exact_attr(EXACT_A);
	attr.disabled = 1;
	attr.sample_period = 100000;
	for (int level = 0; level <= 3; level++) {
		int error;

		attr.precise_ip = level;
		error = open_error(attr, -1);
		if (error == ENOENT && is_amd())
			error = EOPNOTSUPP;
		EXPECT_VALUE("error", error, level > most ? EOPNOTSUPP : 0);
	}

	attr.precise_ip = most;
	attr.sample_period = 0;
	EXPECT_VALUE("error without a period", open_error(attr, -1), most ? EINVAL : 0);
}

/* A member that is refused leaves the others as they were. */
TEST_F(x86, group_grows_only_while_it_fits)
{
	struct perf_event_attr attr = exact_attr(EXACT_A);
	int nr = 1, leader, error;
	struct reading reading;

	attr.read_format |= PERF_FORMAT_GROUP;
	leader = open_self(&attr, -1);
	while (!(error = open_error(attr, leader)))
		ASSERT_LT(++nr, MAX_MEMBERS);
	fire(EXACT_A, 1000);

	reading = read_event(leader);
	if (reading.running != reading.enabled)
		skip_test("another event holds a counter");
	EXPECT_VALUE("error", error, EINVAL);
	EXPECT_VALUE("members", reading.nr, nr);
	for (int i = 0; i < nr; i++)
		EXPECT_VALUE("count", reading.member[i].count, 1000);
}

static sigjmp_buf after_fault;

static void on_fault(int sig)
{
	siglongjmp(after_fault, 1);
}

static bool rdpmc_works(void)
{
	signal(SIGSEGV, on_fault);
	if (sigsetjmp(after_fault, 1))
		return false;
	rdpmc(0);
	return true;
}

TEST_F(x86, rdpmc_follows_its_switch)
{
	struct perf_event_attr attr = exact_attr(EXACT_A);

	for (int mode = 0; mode <= 2; mode++) {
		struct ring ring;

		change_file(pmu_path("rdpmc"), mode);
		EXPECT_VALUE("mode", atoi(pmu_file("rdpmc")), mode);
		EXPECT_VALUE("works without an event", rdpmc_works(), mode == 2);

		ring = map_ring(open_self(&attr, -1), 0);
		EXPECT_VALUE("offered with an event", ring.page->cap_user_rdpmc, mode != 0);
		EXPECT_VALUE("works with an event", rdpmc_works(), mode != 0);
		unmap_ring(&ring);
	}

	EXPECT_VALUE("error for mode 3", try_write_file(pmu_path("rdpmc"), "3") ? 0 : errno,
		     EINVAL);
}

TEST_F(x86, multiplexing_follows_its_interval)
{
	struct perf_event_attr attr = counter_attr();
	struct reading first, second;
	int fds[2];

	change_file(pmu_path("perf_event_mux_interval_ms"), 1);
	EXPECT_VALUE("interval", atoi(pmu_file("perf_event_mux_interval_ms")), 1);
	/* The timer may still be running with the old interval. */
	sleep_for(20 * MSEC);

	take_counters(0, 1);
	for (int i = 0; i < 2; i++)
		fds[i] = open_event(&attr, -1, 0, -1);
	spin(3 * MSEC);
	disable_event(fds[1]);
	disable_event(fds[0]);

	first = read_event(fds[0]);
	second = read_event(fds[1]);
	EXPECT_AT_LEAST("running ns of the second", second.running, 1);
	EXPECT_AT_MOST("running ns of both", first.running + second.running, first.enabled);
}

/* Overflows of the branch counter in the kernel, during system calls. */
TEST_F(x86, kernel_call_chain_starts_at_the_instruction)
{
	struct perf_event_attr attr = hw_attr(PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
	long samples = 0, right = 0;
	struct record record;
	struct ring ring;
	int fd;

	attr.exclude_user = 1;
	attr.sample_period = 5000;
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN;
	attr.exclude_callchain_user = 1;
	fd = open_self(&attr, -1);
	ring = map_ring(fd, 4);
	for (long reads = 0; read_count(fd) < 5 * attr.sample_period; reads++)
		check_bound(reads, 25000, "the wait for kernel instructions");
	disable_event(fd);

	while (next_record(&ring, &record)) {
		if (record.header.type != PERF_RECORD_SAMPLE ||
		    (record.header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL)
			continue;
		samples++;
		right += record.body[2] == PERF_CONTEXT_KERNEL && record.body[3] == record.body[0];
	}
	ASSERT_GT(samples, 0);
	EXPECT_VALUE("chains that start at the IP", right, samples);
}

static u64 count_with(bool exclude_host, bool exclude_guest)
{
	struct perf_event_attr attr = exact_attr(EXACT_A);
	u64 count;
	int fd;

	attr.exclude_host = exclude_host;
	attr.exclude_guest = exclude_guest;
	fd = open_self(&attr, -1);
	fire(EXACT_A, 1000);
	count = read_count(fd);
	close(fd);
	return count;
}

/* AMD's hardware takes both bits for none, and ignores host-only unless SVM is on. */
PERF_TEST(host_counts_unless_it_is_excluded)
{
	require_exact_events();

	EXPECT_VALUE("host and guest", count_with(false, false), 1000);
	EXPECT_VALUE("host only", count_with(false, true), 1000);
	EXPECT_VALUE("guest only", count_with(true, false), 0);
	EXPECT_VALUE("neither", count_with(true, true), 0);
}

TEST_HARNESS_MAIN
