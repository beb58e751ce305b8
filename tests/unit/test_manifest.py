# SPDX-License-Identifier: GPL-2.0
"""The manifests and the quilt series: what they say, and the mistakes in them."""

import pytest

from perf_exact.base.errors import Failure
from perf_exact.base.paths import ROOT
from perf_exact.series import manifest, quilt
from perf_exact.sources.lines import LINES
from perf_exact.vm.machine import Machine
from toy import replace


def test_a_fix_has_its_keys(toy):
    one, two, _ = manifest.load(toy.root).fixes
    assert (one.proofs, one.unreachable) == (['clock.one', 'perf_time.one'], {})
    assert two.unreachable == {'kunit': 'it needs exec'}
    assert Machine('icelake', 'skid').showing(two) == Machine('haswell', 'skid')


def test_a_topic_brings_only_what_it_needs(toy):
    part = manifest.load(toy.root).only('read')
    assert [patch.name for patch in part.patches] == ['time-one', 'read-three']
    assert [fix.name for fix in part.fixes] == ['read-three']
    assert [test.name for test in part.tests(part.patches) if test.layer == 'selftests'] \
        == ['helpers.h', 'group.c']


def test_a_topic_can_need_a_later_patch(toy):
    replace(toy.manifest('time'), 'kunit = [', 'needs = ["read-three"]\nkunit = [')
    alone = manifest.load(toy.root).only('time')
    assert [patch.name for patch in alone.patches] == ['time-one', 'time-two', 'read-three']
    assert [fix.name for fix in alone.fixes] == ['time-one', 'time-two']


def test_a_test_that_needs_a_fix_is_left_out_of_stock(toy):
    whole = manifest.load(toy.root)
    assert {test.name for test in whole.tests(whole.patches)} \
        - {test.name for test in whole.tests([])} == {'helper.c'}


@pytest.mark.parametrize('files', ['topics/*.toml', '*/series'])
def test_windows_line_ends_and_comments_change_nothing(toy, files):
    before = [manifest.load(toy.root, line) for line in LINES]
    paths = list((toy.root / 'patches/linux').glob(files))
    for path in paths:
        text = path.read_text().partition('\n')[2] if path.name == 'series' else path.read_text()
        path.write_bytes(('\ufeff' + text.replace('\n', '  # why\r\n\r\n')).encode())
    assert len(paths) >= 3 and [manifest.load(toy.root, line) for line in LINES] == before


@pytest.mark.parametrize('topic, old, new, message', [
    ('time', '"Times"', 'Times', r'Invalid value \(at line 1'),
    ('time', 'title = "Times"', '', '"title" is missing'),
    ('time', 'position = 2', 'position = "2"', '"position" must be a number'),
    ('time', 'position = 2', 'position = 3', 'read has the same position'),
    ('time', 'selftests =', 'tests =', '"tests" is no key here; the keys are title, '),
    ('time', '["clock.c"]', '["none.c"]', 'there is no file .*selftests/none.c'),
    ('time', '["clock.c"]', '[7]', '7 must be a table'),
    ('time', 'after = "time-two"', 'after = "read-three"', 'read-three is not an earlier patch'),
    ('time', '["clock.c"]', '[{ file = "clock.c", into = "group.c" }]', 'not an earlier selftest'),
    ('time', 'name = "time-two"', 'name = "time-one"', 'time-one is listed twice'),
    ('time', 'name = "time-two"', '', 'has no "name"'),
    ('time', '"haswell"', '"zen"', 'time-two: the cpu "zen" is not known; the values are skylake'),
    ('time', 'no_kunit =', 'absent."5.4" =', 'time-two: .* some of the lines 7.3, 6.18, 6.12, 6.1'),
    ('time', 'no_kunit =', 'absent.6.1 =', 'as in absent."6.1" = "why"'),
    ('time', 'no_kunit = "it needs exec"', 'unaffected."6.1" = ""', '"unaffected" gives a reason'),
    ('time', 'proofs = ["clock.two"]', '', 'time-two: "no_kunit" is for a fix'),
    ('time', '["clock.two"]', '"clock.two"', '"proofs" must be a list'),
    ('time', 'notice = "read() fails"', '', 'what a working program could notice'),
    ('time', 'tier = "next"', 'tier = "stable"', 'time-two: a tier is "stable", or'),
    ('time', 'tier = "next"', 'tier = "later"', 'time-two: a tier is "stable", or'),
    ('time', 'tier = "next"', '', 'time-two: "tier" is missing'),
    ('time', 'no_kunit =', 'no_kuint =', 'time-two: "no_kuint" is no key here'),
    ('time', 'no_kunit =', 'absent."6.1" = "a"\nunaffected."6.1" =', '6.1 is both'),
    ('time', 'tier = "next"', 'tier = "next"\ntier = "stable"', 'Cannot overwrite a value'),
    ('read', 'needs = ["time-one"]', 'needs = ["time-none"]', 'time-none is not a patch'),
    ('read', 'needs = ["time-one"]', 'needs_on."5.4" = []', '"5.4" is no key here'),
    ('read', 'needs = ["time-one"]', 'also_needed_by = ["a.b"]', '"also_needed_by" is no key'),
    ('read', 'needs = ["time-one"]', 'guards = [""]', '"guards" must be a list of names'),
])
def test_a_mistake_is_named_with_its_file(toy, topic, old, new, message):
    replace(toy.manifest(topic), old, new)
    with pytest.raises(Failure, match=f'topics/{topic}.toml: .*{message}'):
        manifest.load(toy.root)


def test_every_file_is_in_the_series():
    listed = {item.path for line in LINES for whole in [manifest.load(line=line)]
              for item in [*whole.patches, *whole.tests(whole.patches)]}
    listed |= {path for line in LINES for patch in manifest.load(line=line).patches
               for path in quilt.variants(ROOT, patch.name, line)}
    present = {path for name in ('patches/linux', 'kunit', 'selftests')
               for path in (ROOT / name).rglob('*') if path.is_file()}
    assert listed == {path for path in present if path.name != 'series' and path.suffix != '.toml'}


@pytest.mark.parametrize('line', LINES)
def test_every_patch_is_credited_and_described(line):
    whole = manifest.load(line=line)
    assert all(fix.symptom for fix in whole.fixes)
    for patch in whole.patches:
        message = patch.path.read_text().partition('\n---\n')[0]
        assert '\nFrom: perf-exact developers <perf-exact@example.invalid>\nDate: ' in message
        assert '\nAssisted-by: LLM' in message and 'Signed-off-by' not in message, patch.name


@pytest.mark.parametrize('old, new, message', [
    ('../7.3/time-two.patch\n', '', 'it lacks time-two'),
    ('time-two', 'time-none', 'series:3: there is no file ../7.3/time-none.patch'),
    ('time-two', 'extra', 'it lists extra, but no manifest gives that to this line'),
    ('time-two', 'time-one', 'it lists time-one twice'),
    ('one.patch\n../7.3/time-two', 'two.patch\n../7.3/time-one', 'its order differs'),
    ('../7.3/time-two', '../6.1/time-two', 'it takes 6.1/time-two.patch, which is not the copy'),
])
def test_a_series_that_disagrees_with_the_manifests_is_refused(toy, old, new, message):
    toy.patch('extra').touch()
    toy.patch('time-two', '6.1').touch()
    replace(toy.root / 'patches/linux/6.12/series', old, new)
    with pytest.raises(Failure, match=f'{message}.*run make generate'):
        manifest.load(toy.root, '6.12')
    toy.generate()
    assert len(manifest.load(toy.root, '6.12').patches) == 3


@pytest.mark.parametrize('line', ['6.12', '6.1'])
def test_a_series_may_not_pass_over_a_new_backport(toy, line):
    toy.patch('time-two', '6.12').touch()
    with pytest.raises(Failure, match='it takes 7.3/time-two.patch.*run make generate'):
        manifest.load(toy.root, line)


def test_a_missing_series_is_named(toy):
    (toy.root / 'patches/linux/7.3/series').unlink()
    with pytest.raises(Failure, match='no file .*7.3/series.*run make generate'):
        manifest.load(toy.root)


def test_a_patch_without_a_manifest_is_refused(toy):
    toy.patch('extra').touch()
    with pytest.raises(Failure, match='7.3/extra.patch is no longer needed'):
        manifest.load(toy.root)
