"""A JavaScript or TypeScript project's commands, from the scripts in package.json."""

import re
from dataclasses import dataclass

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
    test_all: str  # the tests of every package in a workspace


_NPM = _Manager("npm", "npm install --no-audit --no-fund", "npm test --workspaces --if-present")
_PNPM = _Manager("pnpm", "pnpm install --no-frozen-lockfile", "pnpm -r test")
_YARN = _Manager("yarn", "yarn install", "yarn workspaces run test")
_BERRY = _Manager("yarn", "yarn install --no-immutable", "yarn workspaces foreach -A run test")
_BUN = _Manager("bun", "bun install", "bun run --filter '*' test")
_BY_FILE = {
    **dict.fromkeys(("pnpm-lock.yaml", "pnpm-workspace.yaml"), _PNPM),
    ".yarnrc.yml": _BERRY,
    "yarn.lock": _YARN,
    **dict.fromkeys(("bun.lock", "bun.lockb"), _BUN),
    **dict.fromkeys(("package-lock.json", "npm-shrinkwrap.json"), _NPM),
}


def scripts(source: Source) -> dict[str, str]:
    found = table(source.json("package.json"), "scripts")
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
    for name, text in declared.items():
        inside = any(run(name).split()[-1] in it.split() for it in (*found.checks, *found.fixers))
        if (_FIXERS.fullmatch(name) or _CHECKS.fullmatch(name)) and not inside:
            if shell.roles(text, script):
                found.add(run(name), script)
            else:  # a program that we do not know, so the script's name must tell
                (found.fixers if _FIXERS.fullmatch(name) else found.checks).append(run(name))
    others = [run(it) for it in ("test:unit", "test:ci", "unit", "specs") if it in declared]
    if "workspaces" in package or "pnpm-workspace.yaml" in source.files:
        others.append(manager.test_all)
    tools = Tools(found.fixers, found.checks)
    return Language("node", [install], [*found.tests, *others], tools=[tools])
