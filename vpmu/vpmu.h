/*
 * Virtual PMU: what the rest of target/i386 calls
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef I386_TCG_VPMU_H
#define I386_TCG_VPMU_H

#include "cpu.h"
#include "qapi/error.h"
#include "engine/insn.h"

/*
 * Unwinding has found @data, the cc_op word, in a TB with @tb_flags.  Count the
 * instructions that it says have completed, and return cc_op.
 */
static inline int x86_vpmu_unwind(CPUX86State *env, uint32_t tb_flags,
                                  uint64_t data)
{
    int ring = (tb_flags & HF_CPL_MASK) != 0;

    for (int tank = VPMU_UNWIND_FIRST; tank <= VPMU_UNWIND_LAST; tank++) {
        env->vpmu_fuel[ring][tank] -= extract64(data, VPMU_UNWIND_SHIFT(tank),
                                                VPMU_UNWIND_BITS);
    }
    return extract64(data, 0, VPMU_UNWIND_SHIFT(VPMU_UNWIND_FIRST));
}

#if defined(CONFIG_TCG) && !defined(CONFIG_USER_ONLY)

/* Check the vpmu properties, and create cpu->vpmu if they ask for one. */
bool x86_vpmu_realize(X86CPU *cpu, Error **errp);

/* The rest may be called only for a CPU whose cpu->vpmu is set. */

void x86_vpmu_unrealize(X86CPU *cpu);
void x86_vpmu_init_signal(X86CPU *cpu);

/* Amend the values that the CPU has worked out for @leaf. */
void x86_vpmu_cpuid(X86CPU *cpu, uint32_t leaf, uint32_t subleaf, uint32_t *eax,
                    uint32_t *ebx, uint32_t *ecx, uint32_t *edx);

/* These return false if @msr is not the PMU's, and may raise #GP. */
bool x86_vpmu_rdmsr(X86CPU *cpu, uint32_t msr, uint64_t *val, uintptr_t ra);
bool x86_vpmu_wrmsr(X86CPU *cpu, uint32_t msr, uint64_t val, uintptr_t ra);

uint64_t x86_vpmu_rdpmc(X86CPU *cpu, uint32_t ecx, uintptr_t ra);

/* An MWAIT of @len bytes retires in its helper, once EIP has passed it. */
void x86_vpmu_mwait(X86CPU *cpu, int len);

/*
 * An interrupt or exception is a branch, and INT n, INT3 and INTO (@is_int)
 * retire, only if the delivery, between begin and end, does not fault.
 */
void x86_vpmu_interrupt_begin(X86CPU *cpu, target_ulong next_eip);
void x86_vpmu_interrupt_end(X86CPU *cpu, int vector, bool is_int);

#else

static inline bool x86_vpmu_realize(X86CPU *cpu, Error **errp)
{
    if (cpu->vpmu_model || cpu->vpmu_skid || cpu->vpmu_pebs_delay ||
        cpu->vpmu_strict) {
        error_setg(errp, "vpmu needs system emulation with TCG");
        return false;
    }
    return true;
}

static inline void x86_vpmu_unrealize(X86CPU *cpu)
{
    g_assert_not_reached();
}

static inline void x86_vpmu_init_signal(X86CPU *cpu)
{
    g_assert_not_reached();
}

static inline void x86_vpmu_cpuid(X86CPU *cpu, uint32_t leaf, uint32_t subleaf,
                                  uint32_t *eax, uint32_t *ebx, uint32_t *ecx,
                                  uint32_t *edx)
{
    g_assert_not_reached();
}

static inline void x86_vpmu_interrupt_begin(X86CPU *cpu, target_ulong next_eip)
{
    g_assert_not_reached();
}

static inline void x86_vpmu_interrupt_end(X86CPU *cpu, int vector, bool is_int)
{
    g_assert_not_reached();
}

static inline uint64_t x86_vpmu_rdpmc(X86CPU *cpu, uint32_t ecx, uintptr_t ra)
{
    g_assert_not_reached();
}

#endif
#endif
