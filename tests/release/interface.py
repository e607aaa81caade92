"""Describe the public interface as JSON. interface.json is the release's, and tests allow only additions.

For a new release's snapshot, first see that the tests pass against the old one. Give each new command, table
and importable module a line below, and run `python -m tests.release.interface` with that release's Python.
"""

import contextlib
import dataclasses
import hashlib
import importlib
import inspect
import io
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import pytest
import typer.main

import lotfit
from lotfit import Lab
from lotfit.cli import main
from lotfit.cli.app import app
from tests.release.additions import names, write_json
from tests.release.released_script import SEARCH, SMALL, invented_trials, write_grammars
from tests.store.contents import execute
from tests.store.stores import upgrade
from tests.support.servers import LabServers
from tests.support.workers import Worker

SNAPSHOT = Path(__file__).with_name("interface.json")
ROOT = Path(__file__).parents[2]

_MODULES = {
    "lotfit.lab": "Lab",
    "lotfit.fit": "Fit",
    "lotfit.job": "Job",
    "lotfit.dataset": "Dataset",
    "lotfit.prediction": "Prediction",
    "lotfit.studies": "Comparison Recovery Search",
    "lotfit.query.evaluation": "Evaluation",
    "lotfit.errors": "GrammarError InputError JobError LotfitError NotFoundError StoreError WaitTimeoutError",
}
_PROTOCOLS = ("__enter__", "__exit__", "__eq__", "__hash__")
_SCRIPTS = ("benchmarks/__main__.py", "examples/figure1.py", "tests/store/make_fixture.py")

_VIEWS = """
SELECT relname::text, array_agg(attname || ' ' || format_type(atttypid, atttypmod) ORDER BY attnum)
FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
WHERE relnamespace = 'public'::regnamespace AND relkind = 'v' AND attnum > 0 GROUP BY relname ORDER BY relname
"""
_FUNCTIONS = """
SELECT proname::text, pg_get_function_arguments(oid), pg_get_function_result(oid)
FROM pg_proc WHERE pronamespace = 'public'::regnamespace ORDER BY 1, 2
"""


# Describing one thing.


def signature(function):
    """`required` is one text, so that a new required parameter changes it."""
    described, required = {}, []
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            described["*" if each.kind == each.VAR_POSITIONAL else "**"] = True
            continue
        kind = each.kind.description + ("" if each.kind == each.KEYWORD_ONLY else f" {position}")
        described[each.name] = kind if each.default is each.empty else f"{kind} = {each.default!r}"
        required += [each.name] * (each.default is each.empty)
    return {"parameters": described, "required": " ".join(sorted(required))}


def public_class(cls):
    """Constructors are left out, since objects come from a Lab."""
    members = {name: getattr(cls, name) for name in dir(cls) if not name.startswith("_")}
    bases = [base.__name__ for base in cls.__mro__[1:-1] if _is_public(base)]
    described = {"bases": names(bases)}
    if issubclass(cls, BaseException):
        return described
    if dataclasses.is_dataclass(cls):
        described["fields"] = [field.name for field in dataclasses.fields(cls)]
    own = [name for name in _PROTOCOLS if getattr(cls, name, None) not in (None, getattr(object, name, None))]
    return described | {
        "methods": {name: signature(each) for name, each in members.items() if callable(each)},
        "properties": names(name for name, each in members.items() if not callable(each)),
        "protocols": names(own),
    }


def _is_public(cls):
    return cls.__module__ == "builtins" or cls.__name__ in lotfit.__all__


def commands(typer_app):
    return dict(_walk(typer.main.get_command(typer_app), "lotfit"))


def _walk(command, name):
    arguments, flags, required = [], {}, []
    for each in command.params:
        described = {"default": str(each.default) if isinstance(each.default, Path) else each.default}
        if each.multiple or each.nargs == -1:
            described["repeatable"] = True
        if each.param_type_name == "argument":
            arguments.append(described)
            required += [f"argument {len(arguments)}"] * each.required
        else:
            spellings = [*each.opts, *each.secondary_opts]
            flags |= dict.fromkeys(spellings, described | {"takes a value": not each.is_flag})
            required += each.opts[:1] * each.required
    yield name, {"arguments": arguments, "flags": flags, "required": ", ".join(sorted(required))}
    for word, inner in getattr(command, "commands", {}).items():
        yield from _walk(inner, f"{name} {word}")


def json_keys(value):
    """Each key's path, such as `.fits[].estimates[].mean`."""
    return names(set(_paths(value, "")))


def _paths(value, path):
    if isinstance(value, dict):
        for key, each in value.items():
            yield f"{path}.{key}"
            yield from _paths(each, f"{path}.{key}")
    elif isinstance(value, list):
        for each in value:
            yield from _paths(each, f"{path}[]")


def columns(frame):
    assert isinstance(frame, pd.DataFrame)
    return names(frame.columns)


def files(folder):
    """A CSV file goes with its header, in order."""
    return {
        path.name: path.read_text("utf-8").partition("\n")[0].split(",") if path.suffix == ".csv" else True
        for path in sorted(folder.iterdir())
    }


# Running commands.


@contextlib.contextmanager
def _working_in(folder, url=None):
    """Without a URL, the private store is one in the folder that is never started."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("LOTFIT_HOME", str(folder / "home"))
        patch.delenv("LOTFIT_BROKER_URL", raising=False)
        patch.delenv("LOTFIT_DATABASE_URL", raising=False)
        if url:
            patch.setenv("LOTFIT_DATABASE_URL", url)
        yield


def _run(line):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), pytest.raises(SystemExit):
        main(line.split())
    return out.getvalue(), err.getvalue()


def _json(line):
    out, err = _run(f"{line} --json")
    assert out, f"lotfit {line}: {err}"
    return json.loads(out)


def _printed_keys(*lines):
    return {line: json_keys(_json(line)) for line in lines}


def _flags(settings):
    return " ".join(f"--{name.replace('_', '-')} {value}" for name, value in settings.items())


# The parts that need no server.


def without_servers(folder):
    public = {name: getattr(lotfit, name) for name in lotfit.__all__}
    with _working_in(folder):
        built_in = [each["grammar"] for each in _json("grammar list")]
        texts = {name: _json(f"grammar show {name}")["text"] for name in built_in}
        return {
            "names": names(public),
            "classes": {name: public_class(each) for name, each in public.items() if inspect.isclass(each)},
            "functions": {name: signature(each) for name, each in public.items() if inspect.isfunction(each)},
            "modules": {module: _importable(module, wanted.split()) for module, wanted in _MODULES.items()},
            "programs": _programs(),
            "commands": commands(app),
            "variables": _variables(),
            "grammars": {name: hashlib.sha256(text.encode()).hexdigest() for name, text in texts.items()},
            "json": _printed_keys(
                *("grammar list", "grammar show mixture", "grammar check mixture", "grammar sample mixture"),
                *("grammar eval 1..5", "predict 16 8 2 64", "status"),
            ),
        }


def _importable(module, wanted):
    found = importlib.import_module(module)
    return names(name for name in wanted if getattr(found, name, None) is getattr(lotfit, name))


def _programs():
    def output(*command):
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    python, version = sys.executable, f"lotfit {lotfit.__version__}\n"
    recipe = "from lotfit.local.stack import Stack; print(Stack().database_url)"
    url = urlsplit(output(python, "-c", recipe))
    return {
        "lotfit": output(Path(python).with_name("lotfit"), "--version") == version,
        "python -m lotfit": output(python, "-m", "lotfit", "--version") == version,
        "python -m lotfit_workers": names(re.findall(r"--\w+", output(python, "-m", "lotfit_workers", "-h"))),
        recipe: {"scheme": url.scheme, "database": url.path},
        "scripts": names(script for script in _SCRIPTS if (ROOT / script).exists()),
    }


def _variables():
    """A documented variable counts if a bad value changes what `lotfit status` says."""

    def status_with(name):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv(name, "nonsense")
            return _run("status --json")

    docs = "".join(page.read_text("utf-8") for page in (ROOT / "docs").rglob("*.md"))
    documented, usual = set(re.findall(r"LOTFIT_[A-Z_]+", docs)), _run("status --json")
    return {
        "lotfit": names(name for name in documented if status_with(name) != usual),
        "compose": names(re.findall(r"\$\{(LOTFIT_[A-Z_]+)", (ROOT / "docker-compose.yml").read_text())),
    }


# The parts that need servers.


def with_servers(servers, folder):
    url = servers.create_database()
    upgrade(url)
    with _working_in(folder, url), Lab.connect(url) as lab:
        with Worker(url, servers.broker_url, folder / "worker.log"):
            printed = _commands_on_a_store(folder)
        return {
            "json": printed,
            **_objects(lab),
            "files": {each.name: files(each) for each in sorted(folder.glob("lotfit-*"))},
            "views": dict(execute(url, _VIEWS)),
            "sql functions": _sql_functions(url),
            "settings": _settings(lab),
        }


def _commands_on_a_store(folder):
    """These also fill the store, and write into the default folders."""
    write_grammars(folder)
    trials = invented_trials(range(12)).drop(columns=["negatives", "concept", "label", "position"])
    trials.to_csv(folder / "trials.csv", index=False)
    small, search, trim = _flags(SMALL), _flags(SEARCH), "--exclude typicality:1"
    noise = "--alpha fit --lapse fit --guess fit"
    return _printed_keys(
        "import trials.csv --name trials --domain 20",
        "simulate simulated --grammar finite.grammar --like trials --random-participants 1",
        f"preview trials {trim}",
        f"fit trials --grammar finite.grammar --name noisy {noise} {trim} {small}",
        f"fit trials --grammar recursive.grammar --name searched --wait {trim} {small}",
        f"analyze trials.csv --domain 20 --grammar finite.grammar --out lotfit-analysis {small}",
        "wait noisy",
        "extend noisy --draws 10 --name longer",
        "extend noisy --draws 10 --name longer --wait",
        f"search trials --grammar recursive.grammar --name search {search}",
        "compare noisy searched --folds 2 --name comparison",
        f"recover --grammar finite.grammar --like trials --replicates 2 --name recovery {small}",
        *(f"summary {job}" for job in ("noisy", "searched", "search", "comparison", "recovery")),
        *(f"evaluate noisy{how}" for how in ("", " --by group", " --calibration", " --worst 3")),
        "difference noisy longer",
        "predict 4 8 --fit noisy",
        "report searched --examples 4,8",
        "export noisy",
        *("datasets", "jobs", "sql SELECT(1)one", "status", "db roles"),
    )


def _objects(lab):
    fit, prediction = lab.get_fit("noisy"), lab.predict([16, 8])
    objects = {
        "Fit": fit,
        **{kind.title(): lab.get_job(kind) for kind in ("search", "comparison", "recovery")},
        "Lab": lab,
        "Dataset": lab.simulate("hundred", participants=2),
        "Evaluation": fit.evaluate(),
        "Lab.predict": prediction,
        "Fit.predict": fit.predict([4, 8]),
        "Lab.preview_exclusions": lab.preview_exclusions("trials", ["typicality:1"]),
    }
    tables = {
        "Fit": "summary draws predictions scores chains coverage exclusions hypotheses",
        "Search": "hypotheses coverage",
        "Comparison": "summary by_fold",
        "Recovery": "summary replicates",
        "Lab": "datasets jobs",
        "Evaluation": "overall cells worst_cells calibration",
        "Lab.predict": "hypotheses generalisation",
        "Fit.predict": "hypotheses generalisation",
        "Lab.preview_exclusions": "steps removals",
    }
    frames = {"Fit.difference": fit.difference(lab.get_fit("longer"))}
    for grouping in ("examples", "n_examples", "participant", "group"):
        frames[f"Evaluation.by {grouping}"] = objects["Evaluation"].by(grouping)
    for owner, members in tables.items():
        for name in members.split():
            member = getattr(objects[owner], name)
            frames[f"{owner}.{name}"] = member() if callable(member) else member
    posterior = fit.to_arviz().posterior
    return {
        "attributes": {owner: _attributes(each) for owner, each in objects.items()},
        "frames": {name: columns(frame) for name, frame in sorted(frames.items())},
        "arviz": {name: " ".join(each.dims) for name, each in posterior.data_vars.items()},
    }


def _attributes(instance):
    return names(name for name in dir(instance) if name[0] != "_" and not callable(getattr(instance, name)))


def _sql_functions(url):
    """A function goes by its required arguments, so it may gain optional ones, and columns at the end."""
    described = {}
    for name, arguments, result in execute(url, _FUNCTIONS):
        required = [each for each in arguments.split(", ") if " DEFAULT " not in each]
        described[f"{name}({', '.join(required)})"] = {
            "optional": arguments.split(", ")[len(required) :],
            "returns": result.removesuffix(")").replace("(", ", ", 1).split(", "),
        }
    return described


def _settings(lab):
    """No worker runs these fits. The paper's preset has a shorter schedule for one parameter."""
    described = {"default": lab.fit("hundred").settings, "command": _json("fit hundred")["settings"]}
    for preset in ("quick", "standard", "paper"):
        described[preset] = lab.fit("hundred", name=preset, preset=preset).settings
        for sampler in ("nuts", "mh"):
            name = f"{preset}, {sampler}"
            described[name] = lab.fit("hundred", name=name, preset=preset, sampler=sampler).settings
    return described | {"paper, one parameter": lab.fit("hundred", "mixture", preset="paper").settings}


def of_the_demo(folder):
    """The demo starts and stops servers of its own."""
    with _working_in(folder):
        outcome = _json("demo --preset quick")
    return {
        "json": {"demo": json_keys(outcome)},
        "fits": [each["fit"] for each in outcome["fits"]],
        "files": files(folder / "lotfit-demo"),
    }


if __name__ == "__main__":
    with LabServers() as servers, tempfile.TemporaryDirectory() as scratch:
        parts = {
            "without servers": without_servers(Path(tempfile.mkdtemp(dir=scratch))),
            "with servers": with_servers(servers, Path(tempfile.mkdtemp(dir=scratch))),
            "demo": of_the_demo(Path(tempfile.mkdtemp(dir=scratch))),
        }
    write_json(SNAPSHOT, parts)
