/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fixture "core" runs a PEBS test on two CPUs in turn. On a hybrid CPU, the
 * second is an E-core, which has a PMU and a PEBS set-up of its own.
 */
#ifndef PERF_EVENTS_LIB_TWO_CORES_H
#define PERF_EVENTS_LIB_TWO_CORES_H

#include "pebs.h"

FIXTURE(core) {
	int cpu;
};

FIXTURE_VARIANT(core) {
	int cpu;
	const char *name;
};

PERF_VARIANT_ADD(core, first, 0);
PERF_VARIANT_ADD(core, second, 1);

FIXTURE_SETUP(core)
{
	begin_test(_metadata, variant->name);
	self->cpu = variant->cpu && is_hybrid() ? cpu_of_pmu("cpu_atom") : variant->cpu;
	use_pmu_of(self->cpu);
	require_pebs();
	pin_to_cpu(self->cpu);
	keep_cpu();
}

FIXTURE_TEARDOWN(core)
{
}

#endif /* PERF_EVENTS_LIB_TWO_CORES_H */
