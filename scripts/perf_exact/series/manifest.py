# SPDX-License-Identifier: GPL-2.0
"""Reads patches/linux/topics/. docs/manifests.md describes each key."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..base.errors import Failure
from ..base.hardware import CPUS, MODES, X86
from ..base.paths import ROOT
from ..base.spelling import command
from ..sources import lines
from ..sources.lines import LINES, NEWEST
from . import quilt
from .model import LAYERS, SEVERITIES, Assumption, Omission, Patch, Series, TestFile, Topic

FOLDER = 'patches/linux/topics'

Table = Mapping[str, Any]

# The keys that each kind of table may have, and the types of their values
_TOPIC = {'title': str, 'position': int, 'needs': list, 'needs_on': dict, 'guards': list,
          'letter': str, 'lacking': dict, 'kunit': list, 'selftests': list, 'patch': list}
_PATCH = {'name': str, 'tier': str, 'notice': str, 'symptom': str, 'who': str, 'credit': str,
          'also_needed_by': list, 'unaffected': dict, 'absent': dict, 'needs': list,
          'needs_on': dict, 'assumes': dict, 'older_releases': list, 'upstream_code': str}
_FIX = {**_PATCH, 'proofs': list, 'older_proofs': list, 'no_kunit': str, 'no_selftest': str,
        'only_kunit_on': list, 'machine': dict, 'warns': list, 'severity': str, 'call': str,
        'posted': str, 'merged': str, 'no_fixes_tag': str, 'proofs_need': list}
_TEST = {'file': str, 'into': str, 'after': str}

_MACHINE = {'cpu': list(CPUS), 'mode': list(MODES), 'arch': [X86.name]}
_TYPE_NAMES = {str: 'a string', int: 'a number', list: 'a list', dict: 'a table'}


def _check(table: object, keys: Mapping[str, type], *required: str) -> None:
    if not isinstance(table, dict):
        raise ValueError(f'{table!r} must be a table')
    for key, value in table.items():
        if key not in keys:
            raise ValueError(f'"{key}" is no key here; the keys are {", ".join(keys)}')
        if not isinstance(value, keys[key]):
            raise ValueError(f'"{key}" must be {_TYPE_NAMES[keys[key]]}')
    for key in required:
        if table.get(key, '') == '':
            raise ValueError(f'"{key}" is missing')


def _strings(table: Table, key: str) -> list[str]:
    values = list(table.get(key, []))
    if not all(isinstance(value, str) and value for value in values):
        raise ValueError(f'"{key}" must be a list of names')
    return values


def _prose(table: Table, key: str) -> str:
    """A text may be broken into lines anywhere."""
    return ' '.join(table.get(key, '').split())


def _omissions(table: Table, release: str) -> dict[str, Omission]:
    """By line. A reason for some releases only counts if @release or the tested one is of those."""
    found = {}
    for kind in ('unaffected', 'absent'):
        reasons = table.get(kind, {})
        for key, reason in reasons.items():
            if not (key in LINES or lines.is_release(key)) or not reason \
                    or not isinstance(reason, str):
                raise ValueError(f'"{kind}" gives a reason for a release, or for some of the lines '
                                 f'{", ".join(LINES)}, as in {kind}."6.1" = "why"')
            line = lines.of(key)
            if line in found:
                raise ValueError(f'{line} is both "unaffected" and "absent"')
            if key == line or lines.covers(key, release if lines.of(release) == line
                                           else lines.TESTED[line]):
                found[line] = Omission(kind, _prose(reasons, key))
    line = lines.of(release)
    if line in _strings(table, 'older_releases') and lines.is_older(release):
        found.pop(line, None)
    return found


def _needs(table: Table, line: str) -> list[str]:
    needs_on = table.get('needs_on', {})
    _check(needs_on, dict.fromkeys(LINES, list))
    return _strings(table, 'needs') + _strings(needs_on, line)


def _lacking(table: Table, release: str) -> Iterator[tuple[str, str]]:
    for commit, entry in table.get('lacking', {}).items():
        _check(entry, {'releases': list, 'tests': list}, 'releases', 'tests')
        if any(lines.covers(last, release) for last in _strings(entry, 'releases')):
            yield from ((test, commit) for test in _strings(entry, 'tests'))


def _assumptions(table: Table) -> dict[str, Assumption]:
    found = {}
    for folder, entry in table.get('assumes', {}).items():
        if not (folder in LINES or lines.is_release(folder)):
            raise ValueError(f'"assumes" is for a line or a release, and {folder} is neither')
        _check(entry, {'has': list, 'lacks': list})
        found[folder] = Assumption(_strings(entry, 'has'), _strings(entry, 'lacks'))
    return found


def _describe_fix(fix: Patch, table: Table, line: str) -> None:
    fix.proofs = _strings(table, 'proofs')
    if line != NEWEST:
        fix.proofs += _strings(table, 'older_proofs')
    fix.severity, fix.call = table.get('severity', ''), _prose(table, 'call')
    if fix.severity not in ('', *SEVERITIES):
        raise ValueError(f'the severity "{fix.severity}" is not known; the values are '
                         + ', '.join(SEVERITIES))
    fix.posted, fix.merged = _prose(table, 'posted'), _prose(table, 'merged')
    fix.proofs_need = _strings(table, 'proofs_need')
    fix.untraced = _prose(table, 'no_fixes_tag')
    fix.warns = _strings(table, 'warns')
    fix.only_kunit = _strings(table, 'only_kunit_on')
    if not set(fix.only_kunit) <= set(LINES):
        raise ValueError(f'"only_kunit_on" lists some of the lines {", ".join(LINES)}')
    for layer, key in (('kunit', 'no_kunit'), ('selftests', 'no_selftest')):
        if reason := _prose(table, key):
            fix.unreachable[layer] = reason

    machine = table.get('machine', {})
    _check(machine, dict.fromkeys(_MACHINE, str))
    for key, value in machine.items():
        if value not in _MACHINE[key]:
            raise ValueError(f'the {key} "{value}" is not known; the values are '
                             + ', '.join(_MACHINE[key]))
    fix.cpu, fix.mode = machine.get('cpu', ''), machine.get('mode', '')
    fix.x86_only = 'arch' in machine


def _patch(table: Table, topic: str, root: Path, release: str) -> Patch:
    line = lines.of(release)
    if not isinstance(table, dict) or 'name' not in table:
        raise ValueError('a [[patch]] has no "name"')
    try:
        _check(table, _FIX, 'name', 'tier')
        patch = Patch(table['name'], quilt.folder(root, line) / f'{table["name"]}.patch', topic,
                      is_fix=bool(table.get('proofs')), symptom=_prose(table, 'symptom'),
                      who=_prose(table, 'who'), credit=_prose(table, 'credit'),
                      omissions=_omissions(table, release), tier=table['tier'],
                      needs=_needs(table, line), assumes=_assumptions(table),
                      upstream_code=table.get('upstream_code', ''),
                      untested=list(_omissions(table, lines.TESTED[line])),
                      notice=_prose(table, 'notice'), dependents=_strings(table, 'also_needed_by'))
        if patch.tier != ('next' if patch.notice else 'stable'):
            raise ValueError('a tier is "stable", or "next" with a "notice" that says what a '
                             'working program could notice')
        if patch.is_fix:
            _describe_fix(patch, table, line)
        elif extra := [key for key in table if key not in _PATCH]:
            raise ValueError(f'"{extra[0]}" is for a fix, which is a patch that has proofs')
    except ValueError as error:
        raise ValueError(f'{table["name"]}: {error}') from error
    return patch


def _test_files(entries: list[str | Table], layer: str, root: Path,
                line: str) -> Iterator[TestFile]:
    """A file that only the compat/ folders of older lines have is no part of this line."""
    for entry in entries:
        table = {'file': entry} if isinstance(entry, str) else entry
        _check(table, _TEST, 'file')
        name = table['file']
        if copies := lines.copies(root / layer, name, line):
            yield TestFile(layer, name, copies[0], table.get('into', ''), table.get('after', ''))
        elif not any(lines.copies(root / layer, name, other) for other in LINES):
            raise ValueError(f'there is no file {root / layer / name}')


def _topic(name: str, table: Table, root: Path, release: str) -> Topic:
    line = lines.of(release)
    topic = Topic(name, table['title'], _needs(table, line), guards=_strings(table, 'guards'))
    topic.letter = _prose(table, 'letter')
    topic.lacking = list(_lacking(table, release))
    topic.listed = [_patch(entry, name, root, release) for entry in table.get('patch', [])]
    topic.patches = [patch for patch in topic.listed if line not in patch.omissions]
    topic.tests = [test for layer in LAYERS
                   for test in _test_files(table.get(layer, []), layer, root, line)]
    return topic


def path_of(root: Path, topic: str) -> Path:
    """A topic's manifest."""
    return root / FOLDER / f'{topic}.toml'


def _mistakes(topic: Topic, topics: list[Topic]) -> Iterator[str]:
    """What a topic says that doesn't agree with the rest of the series."""
    known = [patch.name for patch in Series(topics).listed]
    earlier = [patch.name for patch in Series(topics[:topics.index(topic) + 1]).listed]
    for patch in topic.listed:
        if known.count(patch.name) > 1:
            yield f'{patch.name} is listed twice'
    needs = [name for patch in topic.listed for name in (*patch.needs, *patch.proofs_need)]
    for name in (*(name for name in topic.needs if name != '*'), *needs):
        if name not in known:
            yield f'{name} is not a patch of the series'
    for number, test in enumerate(topic.tests):
        if test.after and test.after not in earlier:
            yield f'{test.after} is not an earlier patch'
        if test.into and test.layer == 'selftests' \
                and test.into not in (other.name for other in topic.tests[:number]):
            yield f'{test.into} is not an earlier selftest of this topic'


def topics(root: Path = ROOT, line: str = NEWEST, release: str = '') -> list[Topic]:
    """The manifests alone, in order. Only load() finds each patch's file."""
    by_position: dict[int, Topic] = {}
    for path in sorted((root / FOLDER).glob('*.toml')):
        try:
            table = tomllib.loads(path.read_text('utf-8-sig'))
            _check(table, _TOPIC, 'title', 'position')
            if other := by_position.get(table['position']):
                raise ValueError(f'{other.name} has the same position')
            by_position[table['position']] = _topic(path.stem, table, root,
                                                    release or lines.TESTED[line])
        except ValueError as error:
            raise Failure(f'{path}: {error}') from error
    if not by_position:
        raise Failure(f'{root / FOLDER} has no manifest')

    ordered = [by_position[position] for position in sorted(by_position)]
    for topic in ordered:
        for mistake in _mistakes(topic, ordered):
            raise Failure(f'{path_of(root, topic.name)}: {mistake}')
    return ordered


def quilt_text(root: Path, line: str) -> str:
    """The line's quilt series, as the manifests and the files make it."""
    return quilt.text(root, line, [patch.name for patch in Series(topics(root, line)).patches])


def _disagreements(whole: Series, paths: list[Path]) -> Iterator[str]:
    """How a line's quilt series differs from what the manifests and the files make it."""
    listed, wanted = [path.stem for path in paths], [patch.name for patch in whole.patches]
    for path in paths:
        copies = quilt.copies(whole.root, path.stem, whole.line)
        if path.stem not in wanted:
            yield f'it lists {path.stem}, but no manifest gives that to this line'
        elif listed.count(path.stem) > 1:
            yield f'it lists {path.stem} twice'
        elif not copies or not path.samefile(copies[0]):
            yield f'it takes {path.parent.name}/{path.name}, which is not the copy for this line'
    for name in wanted:
        if name not in listed:
            yield f'it lacks {name}'
    if listed != wanted:
        yield 'its order differs'


def _find_files(whole: Series) -> None:
    paths = quilt.read(whole.root, whole.line)
    for cause in _disagreements(whole, paths):
        raise Failure(f'{quilt.folder(whole.root, whole.line)}/series does not agree with the '
                      f'manifests: {cause}. If they are right, run {command("generate")}')
    for patch, path in zip(whole.patches, paths):
        patch.path = path


def _check_all_used(whole: Series) -> None:
    used = whole.paths
    for name in ('patches/linux', *(f'{layer}/compat' for layer in LAYERS)):
        for path in (whole.root / name / whole.line).rglob('*'):
            if path.suffix in ('.patch', '.c', '.h') and path not in used:
                raise Failure(f'{path} is no longer needed: the series for {whole.line} does not '
                              'use it')


def load(root: Path = ROOT, line: str = NEWEST, release: str = '') -> Series:
    """Read and check the series for one kernel line. A release may need fewer patches, or more."""
    whole = Series(topics(root, line), line, root)
    _find_files(whole)
    _check_all_used(whole)
    if lines.of(release) == line and release not in ('', line, lines.TESTED[line]):
        whole = Series(topics(root, line, release), line, root)
        for patch in whole.patches:
            patch.path = quilt.nearest(root, patch.name, [line, *lines.newer(line), *LINES]) \
                or patch.path
    return whole.skipping(entry for topic in whole.topics for entry in topic.lacking)
