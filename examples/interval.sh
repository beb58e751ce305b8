#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
perf stat -x, -o log -I 1 -e '{r1c7,r2c7,r4c7,page-faults}' fire 1000 600
grep -c r1c7 log
grep -c 'not counted.*r1c7,[1-9]' log || true
