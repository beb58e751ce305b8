// SPDX-License-Identifier: GPL-2.0
/*
 * Loads and stores are counted exactly, and a PEBS sample describes its own access.
 */
#include "../lib/snapshot.h"

#ifdef __x86_64__

#include "../lib/two_cores.h"

#define ALL_LOADS	0x81d0
#define ALL_STORES	0x82d0

#define ACCESSES	3500
#define SAMPLES		(ACCESSES / PERIOD)
#define STRIDE		8
#define PAGE_SIZE_4K	4096

/* A sample with MEMORY_FIELDS. */
struct access {
	u64 addr;
	u64 weight;
	union perf_mem_data_src source;
	u64 phys_addr;
	u64 page_size;
};

#define MEMORY_FIELDS	(PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC | \
			 PERF_SAMPLE_PHYS_ADDR)

/* Returns the address of the first access. From the enable to the disable there is no other. */
static u64 walk(int fd, u64 kind)
{
	long n = ACCESSES, wait = pmi_skid();
	char *area = mmap(NULL, n * STRIDE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	char *pos = area;

	if (area == MAP_FAILED)
		die("mmap");

	asm volatile("	mov	%[ioctl], %%eax\n"
		     "	mov	%[enable], %%esi\n"
		     "	syscall\n"
		     "1:	test	%[stores], %[stores]\n"
		     "	jnz	2f\n"
		     "	mov	(%0), %%rax\n"
		     "	jmp	3f\n"
		     "2:	mov	%%rax, (%0)\n"
		     "3:	add	%[stride], %0\n"
		     "	dec	%1\n"
		     "	jnz	1b\n"
		     "4:	dec	%2\n"
		     "	jns	4b\n"
		     "	mov	%[ioctl], %%eax\n"
		     "	mov	%[disable], %%esi\n"
		     "	syscall\n"
		     : "+&r" (pos), "+&r" (n), "+&r" (wait)
		     : "D" ((long)fd), "d" (0L), [stores] "r" (kind == ALL_STORES),
		       [ioctl] "i" (SYS_ioctl), [stride] "i" (STRIDE),
		       [enable] "i" (PERF_EVENT_IOC_ENABLE), [disable] "i" (PERF_EVENT_IOC_DISABLE)
		     : "rax", "rcx", "rsi", "r11", "cc", "memory");
	return (u64)area;
}

static void expect_counts(u64 kind)
{
	struct perf_event_attr loads = disabled(user_raw_attr(ALL_LOADS));
	int fd[2];

	fd[0] = open_self(&loads, -1);
	fd[1] = add_member(user_raw_attr(ALL_STORES), fd[0]);
	walk(fd[0], kind);

	EXPECT_VALUE("loads", read_count(fd[0]), kind == ALL_LOADS ? ACCESSES : 0);
	EXPECT_VALUE("stores", read_count(fd[1]), kind == ALL_STORES ? ACCESSES : 0);
}

TEST_F(core, loads_are_counted)
{
	expect_counts(ALL_LOADS);
}

TEST_F(core, stores_are_counted)
{
	expect_counts(ALL_STORES);
}

static struct sampler open_accesses(u64 kind, u64 sample_type)
{
	struct perf_event_attr attr = disabled(user_raw_attr(kind));

	attr.precise_ip = 2;
	attr.sample_period = PERIOD;
	attr.sample_type = sample_type;
	return open_sampler(attr, 0, -1, -1);
}

/* For E-cores, and from Lion Cove on, the driver may decode only the latency events' source. */
static void expect_op(u64 op, u64 kind)
{
	if (op == PERF_MEM_OP_NA && (core_kind() == CORE_INTEL_ATOM || perfmon_version() >= 6))
		return;
	EXPECT_VALUE("kind of access", op,
		     kind == ALL_LOADS ? PERF_MEM_OP_LOAD : PERF_MEM_OP_STORE);
}

static void expect_accesses(u64 kind, u64 more_fields)
{
	struct sampler s = open_accesses(kind, MEMORY_FIELDS | more_fields);
	u64 start = walk(s.fd, kind), last_frame = 0;

	expect_count("count", read_count(s.fd), ACCESSES, PERIOD);
	for (int nr = 1; nr <= SAMPLES; nr++) {
		struct record record;
		struct access a;

		errno = 0;
		if (!next_record(&s.ring, &record) || record.header.type != PERF_RECORD_SAMPLE)
			die("too few samples");
		memcpy(&a, record.body, sizeof(a));

		EXPECT_BETWEEN("bytes before the address", a.addr - start,
			       (nr * PERIOD - 1) * STRIDE,
			       (nr * (PERIOD + pebs_shadow()) - 1) * STRIDE);
		expect_op(a.source.mem_op, kind);
		EXPECT_VALUE("weight", a.weight, 0);
		EXPECT_VALUE("physical offset in the page", a.phys_addr % PAGE_SIZE_4K,
			     a.addr % PAGE_SIZE_4K);
		/* The samples are more than a page apart. */
		EXPECT_VALUE("new page frame", a.phys_addr / PAGE_SIZE_4K != last_frame, true);
		last_frame = a.phys_addr / PAGE_SIZE_4K;
		if (more_fields & PERF_SAMPLE_DATA_PAGE_SIZE)
			EXPECT_VALUE("page size", a.page_size, PAGE_SIZE_4K);
	}
	EXPECT_VALUE("more records", drain_ring(&s.ring).records, 0);
}

TEST_F(core, large_pebs_describes_a_load)
{
	expect_accesses(ALL_LOADS, 0);
}

TEST_F(core, large_pebs_describes_a_store)
{
	expect_accesses(ALL_STORES, 0);
}

/* The page size rules out large PEBS. */
TEST_F(core, load_has_its_page_size)
{
	expect_accesses(ALL_LOADS, PERF_SAMPLE_DATA_PAGE_SIZE);
}

TEST_F(core, store_has_its_page_size)
{
	expect_accesses(ALL_STORES, PERF_SAMPLE_DATA_PAGE_SIZE);
}

#else /* !__x86_64__ */

PERF_TEST(needs_x86_64)
{
	require_pebs();
}

#endif

TEST_HARNESS_MAIN
