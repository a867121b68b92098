"""Checking and running graph files: what Python programs and the command line both call."""

from __future__ import annotations

import copy
import hashlib
import logging
import os
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from fourleaf.engine.checking import checked_plan
from fourleaf.engine.context import RunContext
from fourleaf.engine.dictionary import initial_dictionary
from fourleaf.engine.memory import Memory
from fourleaf.engine.plan import Plan
from fourleaf.engine.progress import Recipe
from fourleaf.engine.report import RunReport
from fourleaf.engine.resuming import runs_folder
from fourleaf.engine.run import Run
from fourleaf.errors import FourleafError, InternalError, InvalidGraph, as_fourleaf_error, problems_in
from fourleaf.graphfile.graph import read_graph
from fourleaf.graphfile.project import project_defaults, project_root
from fourleaf.model.exchange import Exchange
from fourleaf.model.graph import Graph
from fourleaf.model.parameters import Parameters
from fourleaf.model.settings import Defaults, Tuning
from fourleaf.storage.files import Files
from fourleaf.storage.urls import redacted
from fourleaf.values.charsets import codec_of
from fourleaf.values.locales import locale_of
from fourleaf.values.zones import zone_of

if TYPE_CHECKING:
    from fourleaf.ctl.evaluator import CtlEvaluator
    from fourleaf.engine.checkpoint import Checkpoint

_LOG = logging.getLogger("fourleaf")
_LEVELS = {"trace": 5, "debug": 10, "info": 20, "warn": 30, "error": 40, "fatal": 50}
_DEEPEST_CALLS = 32
_RUN_IDS = threading.Lock()
_last_run_id = 0


class Settings(TypedDict, total=False):
    """The keyword arguments of `run` and `check`."""

    project: str | os.PathLike[str] | None
    time_zone: str | None
    locale: str | None
    charset: str | None
    debug: bool
    tuning: Tuning
    cluster: str | None  # HOST:PORT, auto or local:N


def run(
    path: str | os.PathLike[str],
    params: Mapping[str, object] | None = None,
    *,
    dictionary: Mapping[str, Any] | None = None,
    resume: bool | str | os.PathLike[str] = False,
    **settings: Unpack[Settings],
) -> RunReport:
    """Run a graph and return its report.

    With `resume` it goes on from the first uncommitted phase of its last failed run, or of the one in that folder.
    Raises InvalidGraph if it cannot start, and otherwise FourleafError, with the `report`, if it fails.
    """
    return Job.of(path, params, **settings).prepare(dictionary, resume=resume).execute()


def check(
    path: str | os.PathLike[str], params: Mapping[str, object] | None = None, **settings: Unpack[Settings]
) -> list[FourleafError]:
    """Every problem of a graph. Nothing is run, and nothing is connected to."""
    try:
        Job.of(path, params, **settings).plan()
    except InvalidGraph as invalid:
        return invalid.problems
    return []


@dataclass
class Job:
    """A graph file with its parameters and settings."""

    path: Path
    given: Mapping[str, str]
    root: Path
    defaults: Defaults
    tuning: Tuning
    callers: tuple[int, ...] = ()  # the ids of the runs that led to this one, outermost first
    debug: bool = False
    content: bytes | None = None  # the graph's XML, where it is not what `path` holds
    rewrite: Callable[[Graph], None] | None = None  # changes the graph, its subgraphs inlined, before it is checked
    exchange: Exchange = field(default_factory=Exchange)  # the HTTP request that it answers
    user: str | None = None  # on whose behalf it runs, if not the process's owner
    chosen_id: int | None = None  # from a server, which knows a run before it starts
    cluster: str | None = None
    run_id: int = field(init=False)

    def __post_init__(self) -> None:
        self.run_id = self.chosen_id if self.chosen_id and not self.callers else _new_run_id()
        self.files = Files(self.root, self.defaults.charset, self.exchange)
        self._evaluator = _LazyEvaluator(self.defaults)
        self.parameters = Parameters(self.given, self._built_in_parameters(), self._evaluator, self.exchange)
        self._subgraph_parameters: dict[str, dict[str, str]] = {}

    @classmethod
    def of(cls, path: str | os.PathLike[str], params: Mapping[str, object] | None, **settings: Unpack[Settings]) -> Job:
        if unknown := settings.keys() - Settings.__annotations__.keys():
            raise TypeError(f"there is no setting {min(unknown)}")
        graph = Path(os.path.abspath(path))
        root = Path(os.path.abspath(settings.get("project") or project_root(graph)))
        try:
            if not root.is_dir():
                raise FourleafError("the project folder does not exist", file=str(root))
            defaults = project_defaults(
                root,
                {
                    "time-zone": settings.get("time_zone"),
                    "locale": settings.get("locale"),
                    "charset": settings.get("charset"),
                },
            )
            codec_of(defaults.charset)
            zone_of(defaults.time_zone)
            locale_of(defaults.locale)
        except (FourleafError, OSError) as error:
            raise InvalidGraph([as_fourleaf_error(error)]) from None
        values = {name: value for name, value in (params or {}).items() if value is not None}
        given = {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in values.items()}
        tuning, debug = settings.get("tuning") or Tuning(), settings.get("debug", False)
        return cls(graph, given, root, defaults, tuning, debug=debug, cluster=settings.get("cluster"))

    def add_rewrite(self, change: Callable[[Graph], None]) -> None:
        """After the `rewrite` that it has."""
        earlier = self.rewrite

        def both(graph: Graph) -> None:
            if earlier:
                earlier(graph)
            change(graph)

        self.rewrite = both

    def plan(self, *, connect: bool = False) -> Plan:
        """Read and check the graph. Raises InvalidGraph with all its problems.

        Metadata that a database gives is fetched only if it may `connect`; without it, less can be checked.
        """
        self.exchange.is_checked_only = not connect
        try:
            content = self.path.read_bytes() if self.content is None else self.content
            self.files.note_document(self.path.name, content)
            read = partial(self._read, connect=connect)
            graph, problems = read(content, self.path, self.parameters)
            if any(node.type.upper().startswith(("SUBGRAPH", "SUBJOBFLOW")) for node in graph.nodes.values()):
                from fourleaf.components.subgraphs.inlining import Inliner

                graph = Inliner(read, self.files, self._subgraph_parameters).inlined(graph, problems)
            if self.rewrite:
                self.rewrite(graph)
            return checked_plan(graph, problems, self.defaults, self.tuning, self.files)
        except InternalError:
            raise
        except (FourleafError, OSError) as error:
            raise self._invalid(error) from None
        finally:
            self.files.close()

    def prepare(
        self, dictionary: Mapping[str, Any] | None = None, *, resume: bool | str | os.PathLike[str] = False
    ) -> Run:
        """`resume` is as for `run`."""
        plan = self.plan(connect=True)
        earlier = self._checkpoint(resume) if resume else None
        if earlier:
            plan = self.plan(connect=True)
        try:
            values = initial_dictionary(plan.graph, self.defaults, dictionary or {})
        except FourleafError as error:
            raise self._invalid(error) from None
        surroundings = self.defaults, self.tuning, self.files, self._log
        context = RunContext(
            plan.graph,
            *surroundings,
            values,
            self._prepare_another,
            partial(self.plan, connect=True),
            Memory(self.tuning),
        )
        self._subgraph_parameters = context.subgraph_parameters
        if self.cluster:
            from fourleaf.cluster.hosted import HostedRun

            twin = copy.copy(self)
            twin.files = Files(self.root, self.defaults.charset, self.exchange)
            again = partial(twin._prepare_again, dictionary, earlier.run_folder if earlier else False)
            run: Run = HostedRun(plan, context, self.run_id, self.masked, self.cluster, again)
        else:
            run = Run(plan, context, self.run_id, self.masked)
        if not (self.callers or self.files.is_scratch):
            try:
                run.make_resumable(partial(self._recipe, dict(self.files.documents), dictionary or {}), earlier)
            except FourleafError as error:
                raise self._invalid(error) from None
        return run

    def _prepare_again(self, dictionary: Mapping[str, Any] | None, resume: bool | Path) -> Run:
        """In another process, with the parameters as they were computed in this one."""
        self._evaluator.replay(self._evaluator.results)
        return self.prepare(dictionary, resume=resume)

    def _checkpoint(self, resume: bool | str | os.PathLike[str]) -> Checkpoint:
        """That of a failed run, whose computed parameters this job takes over."""
        from fourleaf.engine.checkpoint import Checkpoint

        try:
            runs = runs_folder(self.root)
            found = Checkpoint.latest(self.path, runs) if isinstance(resume, bool) else Checkpoint(runs / resume)
            replayed = found.replayed(self.parameters.secrets)
        except FourleafError as error:
            raise self._invalid(error) from None
        self._evaluator.replay(replayed["computed"])
        self.parameters.built_in |= replayed["ids"]
        self.parameters.forget_values()
        return found

    def _recipe(self, documents: Mapping[str, str], dictionary: Mapping[str, Any]) -> Recipe:
        settings = {f"the parameter {name}": self.masked(text) for name, text in self.parameters.from_outside().items()}
        for name, value in dictionary.items():
            settings[f"the dictionary entry {name}"] = (
                "a frame" if hasattr(value, "shape") else self.masked(repr(value))
            )
        settings["the time zone, locale, charset or debug mode"] = repr((self.defaults, self.debug))
        files = {self.masked(url): digest for url, digest in documents.items()}
        ids = {name: text for name, text in self.parameters.built_in.items() if name.endswith("RUN_ID")}
        replayed = {"ids": ids, "computed": self._evaluator.results}
        return Recipe(self.path, files, settings, replayed, self.parameters.secrets)

    def _read(
        self, content: bytes, path: Path, parameters: Parameters, *, connect: bool
    ) -> tuple[Graph, list[FourleafError]]:
        graph, problems = read_graph(content, path, self.root, parameters, self.files.read_bytes)
        graph.debug = self.debug
        if connect and graph.queried and not problems:
            from fourleaf.components.databases.described import metadata_from_query

            for id, element in graph.queried.items():
                graph.metadata[id] = metadata_from_query(element, graph, self.files, self.defaults)
        return graph, problems

    def _invalid(self, error: BaseException) -> InvalidGraph:
        problems = problems_in(as_fourleaf_error(error))
        for problem in problems:
            if problem.file not in (None, str(self.path)):  # `file` and `line` are to be a place in the graph
                problem.message, problem.file = f"{problem.file}: {problem.message}", None
        return InvalidGraph(problem.at(file=str(self.path)).masked(self.masked) for problem in problems)

    def _built_in_parameters(self) -> dict[str, str]:
        job_file = Path(os.path.relpath(self.path, self.root)).as_posix()
        runs = (*self.callers, self.run_id)
        return {
            "RUN_ID": str(self.run_id),
            "PARENT_RUN_ID": str(runs[-2:][0]),
            "ROOT_RUN_ID": str(runs[0]),
            "JOB_FILE": job_file,
            "GRAPH_FILE": job_file,
            "SANDBOX_CODE": self.root.name,
            "SANDBOX_ROOT": self.root.as_posix(),
            "PROJECT_DIR": self.root.as_posix(),
            "CLOVER_USERNAME": self.user or os.environ.get("USER", ""),
            "NODE_ID": "node01",
            # The Java properties that graphs ask for.
            "java_io_tmpdir": tempfile.gettempdir(),
            "user_dir": os.getcwd(),
            "user_home": os.path.expanduser("~"),
            "user_name": os.environ.get("USER", ""),
            "file_separator": os.sep,
        }

    def _prepare_another(
        self, url: str, params: Mapping[str, str], dictionary: Mapping[str, Any], defaults: Defaults
    ) -> Run:
        if len(self.callers) >= _DEEPEST_CALLS:
            raise FourleafError(f"graphs run one another more than {_DEEPEST_CALLS} deep")
        callers = (*self.callers, self.run_id)
        path = self.files.local_path(url) or self.root / url
        content = self.files.read_bytes(self.parameters.pasting.checked(url, "url"))
        params = {name: self.parameters.pasting.traced(text) for name, text in params.items()}
        other = replace(
            self, path=path, given=params, defaults=defaults, callers=callers, content=content, rewrite=None
        )
        other.parameters.secrets = self.parameters.secrets  # it may be handed one as an ordinary parameter
        return other.prepare(dictionary)

    def _log(self, component: str, level: str, message: str) -> None:
        if _LOG.isEnabledFor(_LEVELS[level]):
            _LOG.log(_LEVELS[level], "%s: %s", component, self.masked(message))

    def masked(self, text: str) -> str:
        """The text without the secrets that the graph has used so far."""
        return redacted(self.parameters.masked(text))


def _new_run_id() -> int:
    """The time in microseconds, made unique among the threads of this process."""
    global _last_run_id
    with _RUN_IDS:
        _last_run_id = max(_last_run_id + 1, time.time_ns() // 1000)
        return _last_run_id


class _LazyEvaluator:
    """Loads CTL only for a graph whose parameters hold some."""

    def __init__(self, defaults: Defaults) -> None:
        self._defaults = defaults
        self.results: dict[str, list[str | None]] = {}  # by code, in the order in which they were given
        self._earlier: dict[str, list[str | None]] = {}

    def replay(self, results: dict[str, list[str | None]]) -> None:
        """Give these again, so that a resumed run sees the same date, say, as the one that failed."""
        self.results, self._earlier = {}, results

    def _noted(self, code: str, parameters: Parameters, result: str | None) -> str | None:
        key = hashlib.sha256(ascii(parameters.masked(code)).encode()).hexdigest()
        if (earlier := self._earlier.get(key)) and not (result and parameters.masked(result) != result):
            result = earlier.pop(0)
        self.results.setdefault(key, []).append(result)
        return result

    def _loaded(self) -> CtlEvaluator:
        from fourleaf.ctl.evaluator import CtlEvaluator

        return CtlEvaluator(self._defaults)

    def expression(self, code: str, parameters: Parameters) -> str:
        return self._noted(code, parameters, self._loaded().expression(code, parameters)) or ""

    def dynamic_value(self, code: str, parameters: Parameters) -> str | None:
        return self._noted(code, parameters, self._loaded().dynamic_value(code, parameters))
