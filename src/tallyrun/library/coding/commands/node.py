"""A JavaScript or TypeScript project's commands, from the scripts in package.json."""

import re
from contextlib import suppress
from dataclasses import dataclass

from tallyrun.errors import StepFailed
from tallyrun.library.coding.commands import shell
from tallyrun.library.coding.commands.model import Language, Source, Tools, table

_FIXERS = re.compile(r"format|fmt|fix|(lint|format|prettier)[:-](fix|write)|prettier")
_CHECKS = re.compile(
    r"lint|check|tsc|type-?check|types|(check|test|lint)[:-](types|format)"
    r"|(format|fmt|prettier|types?|typescript)[:-]check"
)


@dataclass(frozen=True)
class _Manager:
    name: str
    install: str  # never frozen to the lock file, as the builder may add a dependency
    in_each: str  # runs a script in every package of a workspace that has it


_NPM = _Manager("npm", "npm install --no-audit --no-fund", "npm run {} --workspaces --if-present")
_PNPM = _Manager("pnpm", "pnpm install --no-frozen-lockfile", "pnpm -r run {}")
_YARN = _Manager("yarn", "yarn install", _NPM.in_each)  # its own fails where a package lacks it
_BERRY = _Manager("yarn", "yarn install --no-immutable", "yarn workspaces foreach -A run {}")
_BUN = _Manager("bun", "bun install", "bun run --filter '*' {}")
_BY_FILE = {
    **dict.fromkeys(("pnpm-lock.yaml", "pnpm-workspace.yaml"), _PNPM),
    ".yarnrc.yml": _BERRY,
    "yarn.lock": _YARN,
    **dict.fromkeys(("bun.lock", "bun.lockb"), _BUN),
    **dict.fromkeys(("package-lock.json", "npm-shrinkwrap.json"), _NPM),
}


def scripts(source: Source, manifest: str = "package.json") -> dict[str, str]:
    found = table(source.json(manifest), "scripts")
    return {name: str(it) for name, it in found.items() if "no test specified" not in str(it)}


def script_of(source: Source, command: str) -> str | None:
    """What a command such as `npm run lint -- --fix` runs."""
    call = re.fullmatch(r"(?:npm|pnpm|yarn|bun) (?:-\S+ )*(?:run )?(\S+)(?: --)?( .*)?", command)
    text = scripts(source).get(call[1]) if call else None
    return text + (call[2] or "") if call and text else None


def language(source: Source) -> Language:
    package, declared = table(source.json("package.json")), scripts(source)
    named = str(package.get("packageManager")).partition("@")[0]
    marker = source.nearest(*_BY_FILE)
    manager = next((it for it in (_PNPM, _YARN, _BUN) if it.name == named), _NPM)
    manager = _BY_FILE[marker.name] if marker else manager
    install = manager.install + " --no-package-lock" * (manager is _NPM and not marker)

    def script(command: str) -> str | None:
        return script_of(source, command)

    def run(name: str) -> str:
        return f"{manager.name} {name if name == 'test' and manager is not _BUN else f'run {name}'}"

    # Taken apart only if it does more than test, since a script has variables of its own.
    before = f"{run('pretest')} && " if "pretest" in declared else ""
    found = shell.sort(before + declared["test"], script) if "test" in declared else shell.Sorted()
    if found.tests and not (found.checks or found.fixers):
        found.tests = [run("test")]
    in_tests = " ".join((*found.checks, *found.fixers)).split()
    for name in (it for it in declared if it not in in_tests):
        _add_tool(found, name, run(name), script)
    others = [run(it) for it in ("test:unit", "test:ci", "unit", "specs") if it in declared]
    tools = [Tools(found.fixers, found.checks)]
    if "workspaces" in package or "pnpm-workspace.yaml" in source.files:
        inner, in_packages = _scripts_of_packages(source), shell.Sorted()
        others += [manager.in_each.format("test")] * ("test" in inner)
        for name in (it for it in inner if it not in declared):
            command = manager.in_each.format(name)
            _add_tool(in_packages, name, command, {command: inner[name]}.get)
        tools.append(Tools(in_packages.fixers, in_packages.checks))
    tests = [*found.tests, *others]
    if tests and "build" in declared:  # they may run on compiled files, which git ignores
        tests.append(f"{run('build')} && {tests[0]}")
    return Language("node", [install], tests, tools=tools)


def _add_tool(found: shell.Sorted, name: str, command: str, script: shell.Script) -> None:
    if not (_FIXERS.fullmatch(name) or _CHECKS.fullmatch(name)):
        return
    if shell.roles(command, script):
        found.add(command, script)
    else:  # a program that we do not know, so the script's name must tell
        (found.fixers if _FIXERS.fullmatch(name) else found.checks).append(command)


def _scripts_of_packages(source: Source) -> dict[str, str]:
    """For each name, all that the packages of a workspace run under it."""
    found: dict[str, str] = {}
    for manifest in (it for it in source.files if it.endswith("/package.json")):
        with suppress(StepFailed):  # a test's fixture may be broken on purpose
            for name, text in scripts(source, manifest).items():
                found[name] = f"{found.get(name, '')}\n{text}"
    return found
