# SPDX-License-Identifier: GPL-2.0
"""The series itself: the linters, git's own tools, the other machines and the origin faults."""

import pytest

from perf_exact.base import git
from perf_exact.base.paths import ROOT
from perf_exact.build import kbuild
from perf_exact.commands.lint import LINTERS
from perf_exact.series import hunks, manifest, overlay
from perf_exact.sources import trees
from perf_exact.sources.lines import LINES, NEWEST
from perf_exact.verdict.project import Project

OLDER = [line for line in LINES if line != NEWEST]


@pytest.mark.parametrize('linter', LINTERS)
def test_lint(make, linter):
    make('lint', TESTS=linter)


@pytest.mark.parametrize('line', OLDER)
def test_checkpatch_takes_the_backports(make, line):
    make('lint', LINUX=line, TESTS='checkpatch')


@pytest.mark.parametrize('line', LINES)
def test_every_hunk_has_one_place(line):
    patches = [patch.path for patch in manifest.load(line=line).patches]
    with overlay.excerpt(trees.linux(line), overlay.touched(patches)) as folder:
        for patch in patches:
            assert not hunks.ambiguous(patch.read_text(), lambda path: (folder / path).read_text())
            git.run(folder, 'apply', patch)


@pytest.mark.parametrize('line', LINES)
def test_git_am_takes_the_series_and_each_topic(make, tmp_path, line):
    make('series', LINUX=line, OUT=tmp_path / 'out')
    project = Project(trees.linux(line), manifest.load(line=line))
    files = project.files(project.series.patches)
    topics = sorted((tmp_path / 'out/topics').iterdir())
    assert {path.name for path in topics} == {fix.topic for fix in project.series.fixes}

    with overlay.excerpt(project.tree, files) as folder:
        git.run(folder, 'init')
        git.commit_all(folder, 'Linux')
        git.run(folder, 'tag', 'base')
        for mails in (*topics, tmp_path / 'out'):
            git.run(folder, 'reset', '--hard', 'base')
            git.run(folder, 'am', *sorted(mails.glob('*.patch')))
            assert f'Linux {project.tree.version}' in ' '.join(
                (mails / '0000-cover-letter.txt').read_text().split())
        assert [path for path in files if (folder / path).read_bytes() != files[path]] == []

        for topic in topics:
            results = []
            for pattern in ('*.patch', 'batches/*/*.patch'):
                git.run(folder, 'reset', '--hard', 'base')
                git.run(folder, 'am', *sorted(topic.glob(pattern)))
                results.append(git.run(folder, 'rev-parse', 'HEAD^{tree}'))
            assert results[0] == results[1], topic.name
    assert max(path.stat().st_size for path in (tmp_path / 'out').rglob('0*')) <= 50_000


@pytest.mark.parametrize('line', LINES)
def test_git_quiltimport_takes_a_line_with_no_tool_of_ours(line):
    tree, patches = trees.linux(line), [patch.path for patch in manifest.load(line=line).patches]
    files = overlay.make(tree, patches)
    with overlay.excerpt(tree, files) as folder:
        git.run(folder, 'init')
        git.commit_all(folder, 'Linux')
        git.run(folder, 'quiltimport', '--patches', ROOT / 'patches/linux' / line)
        assert {path: (folder / path).read_bytes()
                for path in git.run(folder, 'ls-files').splitlines()} == files
        messages = git.run(folder, 'log', '-z', '--min-parents=1', '--format=%an: %B')
    messages = messages.rstrip('\0').split('\0')
    assert len(messages) == len(patches)
    for message in messages:
        assert message.startswith(f'{git.NAME}: ') and 'Assisted-by: LLM' in message
        assert 'Backport-of' not in message


@pytest.mark.parametrize('line', OLDER)
def test_the_touched_files_compile_on_an_older_line(line):
    project = Project(trees.linux(line), manifest.load(line=line))
    files = project.files(project.series.patches)
    assert kbuild.compile_only(project.tree, files, ('base', 'tracing')) == []


@pytest.mark.slow
@pytest.mark.parametrize('line', OLDER)
def test_each_topic_that_borrows_patches_compiles_on_an_older_line(line):
    whole, tree = manifest.load(line=line), trees.linux(line)
    for topic in whole.topics:
        part = whole.only(topic.name)
        if topic.patches and part.patches != topic.patches:
            files = overlay.make(tree, list(Project(tree, part).patch_files().values()))
            assert kbuild.compile_only(tree, files, ('base', 'tracing')) == [], topic.name


@pytest.mark.parametrize('layer', ['kunit', 'selftests'])
@pytest.mark.parametrize('cpu, mode', [('haswell', 'ideal'), ('skylake', 'skid'),
                                       ('skylake', 'shadow')])
def test_the_suite_passes_on_rough_hardware(make, tmp_path, layer, cpu, mode):
    make(layer, CPU=cpu, MODE=mode, OUT=tmp_path)


def test_every_fault_applies_on_the_series(linux):
    patches = [patch.path for patch in manifest.load().patches]
    faults = sorted((ROOT / 'patches/faults').glob('*.patch'))
    with overlay.excerpt(linux, overlay.touched([*patches, *faults])) as folder:
        git.run(folder, 'apply', *patches)
        assert faults
        assert [fault.name for fault in faults
                if git.attempt(folder, 'apply', '--check', fault).returncode] == []


def test_the_faults_that_we_descend_from_are_caught(make):
    assert make('faults', FAULTS='origins').stdout.count('\ncaught ') >= 7


@pytest.mark.parametrize('line', LINES)
def test_the_stable_tier_and_each_of_its_topics_apply_by_themselves(line):
    stable = manifest.load(line=line).of_tier('stable')
    assert stable.fixes
    for topic in (None, *(each.name for each in stable.topics[1:])):
        part = Project(trees.linux(line), stable.only(topic))
        part.files(part.series.patches)
